"""One labor under the guidelines, with no model: its rows of guidelines.csv, steps.csv and summary.csv."""

from dataclasses import dataclass
from itertools import groupby
from math import isnan
from typing import Self

from cervikit.core.tables.rows import TableRow
from cervikit.labor.birth import Birth
from cervikit.labor.durations.bounds import Finding
from cervikit.labor.prediction.against_zhang import OVER, AgainstZhang, Comparison, StepRow
from cervikit.labor.prediction.rows import ever_arrested, if_known
from cervikit.labor.prediction.second_stage import SecondStage, second_stage_at, whole_second_stage
from cervikit.labor.prediction.time_rules import ALERT, ARREST, Guidelines, Verdicts, in_words


@dataclass(frozen=True, kw_only=True)
class GuidelineRow(TableRow):
    """One exam under WHO's and ACOG's time rules, and against Zhang's table."""

    birth: str
    time: str | float
    dilation: float | None
    verdicts: Verdicts
    second_stage: SecondStage
    parity: str
    comparison: Comparison

    @property
    def meets_a_rule(self) -> bool:
        return ALERT in (self.verdicts.who, self.second_stage.who_second_stage) or self.verdicts.acog == ARREST


@dataclass(frozen=True, kw_only=True)
class GuidelineSummary(TableRow):
    """A birth as a whole. Its second stage runs to the birth, or to the last exam where that time is unknown."""

    birth: str
    exams: int
    parity: str
    who_alert: bool  # in the first stage
    acog_arrest: bool | None  # None if only a missing input stands in the way of a verdict
    stall: str | None  # each centimetre's, at its longest
    second_stage: SecondStage
    steps_over_zhang_p95: str | None
    chart: str | None  # a path below the run folder

    @property
    def flags(self) -> int:
        """How many kinds of limit it met."""
        pushed_long = self.second_stage.who_second_stage == ALERT
        return sum(map(bool, (self.who_alert, self.acog_arrest, pushed_long, self.steps_over_zhang_p95)))


@dataclass(frozen=True)
class Assessment:
    birth: Birth
    parity: str
    exams: list[GuidelineRow]
    steps: list[StepRow]
    second_stage: SecondStage

    @classmethod
    def of(cls, birth: Birth, parity: str) -> Self:
        """An exam's row uses only the exams up to it."""
        rules = Guidelines(birth.facts.rupture_time)
        zhang = AgainstZhang(birth, parity)
        findings = []
        rows = []
        for exam in birth.exams:
            if not isnan(exam.dilation):
                findings.append(Finding(exam.hours, exam.dilation))
            row = GuidelineRow(
                birth=birth.id,
                time=exam.time,
                dilation=if_known(exam.dilation),
                verdicts=rules.add(exam),
                second_stage=second_stage_at(exam.hours, findings, birth.facts, parity),
                parity=parity,
                comparison=zhang.at_exam(findings, exam.hours),
            )
            rows.append(row)
        second_stage = whole_second_stage(birth, findings, parity)
        return cls(birth, parity, rows, zhang.steps(findings), second_stage)

    @property
    def stalls(self) -> list[str]:
        """The last words on each centimetre at which WHO's limit was met."""
        judged = [row.verdicts.stall for row in self.exams if row.dilation is not None]
        return [list(filter(None, run))[-1] for is_stall, run in groupby(judged, bool) if is_stall]

    @property
    def statements(self) -> list[str]:
        """In words: each limit that was met, and the second stage."""
        second_stage = [self.second_stage.second_stage] if self.second_stage.second_stage else []
        return self._first_stage_alerts + second_stage + self.over_zhang

    @property
    def alerts(self) -> list[str]:
        """Those of the statements in which a rule of WHO's or ACOG's is met."""
        words = self.second_stage.second_stage
        pushed_long = [words] if words and self.second_stage.who_second_stage == ALERT else []
        return self._first_stage_alerts + pushed_long

    @property
    def over_zhang(self) -> list[str]:
        return [step.text for step in self._steps_over]

    @property
    def _first_stage_alerts(self) -> list[str]:
        lines = self.stalls
        arrests = [row.verdicts.hours_without_progress or 0 for row in self.exams if row.verdicts.acog == ARREST]
        if arrests:
            lines.append(f"{in_words(max(arrests))} without progress; ACOG's definition of arrest is met")
        return lines

    def summary(self, chart: str | None) -> GuidelineSummary:
        return GuidelineSummary(
            birth=self.birth.id,
            exams=len(self.exams),
            parity=self.parity,
            who_alert=bool(self.stalls),
            acog_arrest=ever_arrested(row.verdicts.acog for row in self.exams),
            stall=". ".join(self.stalls) or None,
            second_stage=self.second_stage,
            steps_over_zhang_p95="; ".join(step.step for step in self._steps_over) or None,
            chart=chart,
        )

    @property
    def _steps_over(self) -> list[StepRow]:
        return [step for step in self.steps if step.comparison.zhang == OVER]
