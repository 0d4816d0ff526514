"""What `fit` and `evaluate` say where a cohort is charted too sparsely for the paper's models as published."""

from collections.abc import Sequence

import numpy as np

from cervikit.labor.birth import Birth
from cervikit.labor.cohort.preprocessing import sparse_findings
from cervikit.labor.models.design import Design
from cervikit.labor.models.process_fitting import rarely_known


def notes_on_sparse_charting(births: list[Birth], prepared: Design, predictors: Sequence[str]) -> list[str]:
    """`prepared` is of the births after the paper's preprocessing. Nothing is said of what is never charted."""
    notes = []
    partly_charted = {finding: share for finding, share in sparse_findings(births).items() if share < 1}
    for finding, share in partly_charted.items():
        notes.append(f"The paper would remove {share:.0%} of the exams for want of {finding}. They are kept.")
    if "station" in partly_charted:
        notes.append("The paper's process needs a station at every exam, so it predicts only dilation.")
    rare = [name for name in rarely_known(prepared, predictors) if np.isfinite(prepared.column(name)).any()]
    if rare:
        names = ", ".join(name.removesuffix("_last") for name in rare)
        notes.append(f"The paper's process leaves out predictors that under half of the exams have: {names}.")
    return notes
