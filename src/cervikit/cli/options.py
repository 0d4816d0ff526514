"""Options that several commands share."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from cervikit import CervikitError

if TYPE_CHECKING:
    from cervikit.core.images.image import Scale

Out = Annotated[Path, Option("--out", metavar="DIR", help="The folder for the results.")]
Model = Annotated[str | None, Option("--model", metavar="MODEL", help="A model folder. Default: the bundled model.")]
MmPerPixel = Annotated[
    str | None, Option(metavar="MM", help="The scale of images that have none: 0.15, or 0.15x0.2 for x and y.")
]
Scales = Annotated[Path | None, Option(metavar="TABLE", help="Scales by file: the columns file and mm_per_pixel.")]
Classes = Annotated[
    str | None, Option(metavar="MAP", help="What the masks' values mean: anterior=255,posterior=128,canal=#00ff00.")
]
Data = Annotated[
    list[Path], Argument(metavar="DATA...", help="Folders of images/ and masks/, nnU-Net folders or COCO files.")
]
Patients = Annotated[Path | None, Option(metavar="TABLE", help="The columns file and patient, and perhaps split.")]
Labelled = Annotated[
    str | None, Option(metavar="CLASSES", help="The classes that the masks mark. Default: those found in them.")
]
Split = Annotated[str | None, Option(metavar="NAME", help="Score only train, val or test.")]
RemoveIslands = Annotated[
    bool, Option("--remove-islands", help="Score after island removal. The paper scores before it.")
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")]
Prune = Annotated[bool, Option("--prune", help="Let this run remove finished results that it would not make again.")]
_FAILURES_SHOWN = 10


def finish(out: Path, summary: str, *, notes: Iterable[object] = (), failures: Sequence[object] = ()) -> None:
    """End a command: with status 1 if some input failed."""
    for line in (*failures[:_FAILURES_SHOWN], *notes):
        print(line, file=sys.stderr)
    print(f"{summary}\nReport: {out / 'report.html'}")
    raise Exit(1 if failures else 0)


def parse_scale(text: str | None) -> "Scale | None":
    if text is None:
        return None
    from cervikit.core.images.image import Scale

    try:
        return Scale.of(text, "option")
    except CervikitError as error:
        raise CervikitError(
            f"--mm-per-pixel must be above 0, like 0.15, or 0.15x0.2 for x and y; not {text!r}"
        ) from error


def parse_names(text: str | None) -> list[str] | None:
    return [name.strip().lower() for name in text.split(",")] if text else None
