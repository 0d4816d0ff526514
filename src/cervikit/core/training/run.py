"""The frame of every `train` command: its folder, split, checkpoints, card and report. It needs no torch."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from cervikit.core.datasets.cases import Case
from cervikit.core.files import JsonObject, hash_json
from cervikit.core.models.folder import ModelFolder
from cervikit.core.reports.html import write_report
from cervikit.core.runs.folder import RunFolder
from cervikit.core.runs.passed_over import PassedOver, write_passed_over
from cervikit.core.tables.rows import TableRow
from cervikit.core.tables.writing import write_rows

NOT_A_DEVICE = "Research software, not a medical device."
_SPLIT = "split.csv"


@dataclass(frozen=True)
class SplitRow(TableRow):
    file: str
    patient: str | None
    split: str | None


class TrainingRun(RunFolder):
    """A run folder with a `model` and its checkpoints. `notes` gathers what heads the report."""

    def __init__(
        self,
        out: Path | str,
        command: str,
        *,
        inputs: Iterable[Path],
        passed_over: Sequence[PassedOver],
        folders: Sequence[str] = (),
        files: Sequence[str] = (),
    ) -> None:
        super().__init__(
            out, command, folders=["model", *folders, "checkpoints"], files=[_SPLIT, *files], inputs=inputs
        )
        self.model = self.path / "model"
        self.notes: list[str] = []
        self._passed_over = passed_over

    def __enter__(self) -> "TrainingRun":
        super().__enter__()
        self.notes += write_passed_over(self.path, self._passed_over)
        return self

    def write_split(self, cases: Iterable[Case]) -> None:
        write_rows(self.path / _SPLIT, SplitRow, (SplitRow(case.name, case.patient, case.split) for case in cases))

    def checkpoints(self, identity: object) -> Path:
        """The folder for a run on these data and options, given as JSON values. No other run resumes from it."""
        return self.path / "checkpoints" / hash_json(identity)[:16]

    def finish(
        self, template: str, model: ModelFolder | None, options: JsonObject, figures: object, **content: object
    ) -> None:
        """Write the report, from `template` and `content`, and run.json. `model` is None if nothing was trained."""
        write_report(self.path, template, title="Training", notes=self.notes, **content)
        self.describe(
            model={"sha256": model.hash if model else None},
            options=options,
            results=figures,
            passed_over=len(self._passed_over),
        )
