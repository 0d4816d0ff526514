"""Rebuild the bundled example model, which is fitted to simulated births: python recipes/labor/build.py"""

import shutil
import tempfile
from pathlib import Path

from cervikit import labor
from cervikit.core.models.folder import BUNDLED, CARD
from cervikit.labor.models.weights import WEIGHTS

cohort = labor.simulate(8022, seed=0)
with tempfile.TemporaryDirectory() as folder:
    labor.fit(cohort.exams, folder, births=cohort.births).folder.amend(name="example, SIMULATED births")
    (BUNDLED / "labor").mkdir(exist_ok=True)
    for name in (CARD, WEIGHTS):
        shutil.copyfile(Path(folder) / name, BUNDLED / "labor" / name)
