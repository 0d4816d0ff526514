import os
from pathlib import Path

import pytest
from hypothesis import settings
from serving import Server

from cervikit.ultrasound.phantom import Phantom
from cervikit.ultrasound.phantom_scan import scan

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("CERVIKIT_DATA", "missing"))
    if not (folder / "fugc").is_dir():
        pytest.skip("CERVIKIT_DATA does not name the real images")
    return folder


@pytest.fixture(scope="session")
def scanned():
    """A 33 mm cervix at 0.18 mm per pixel."""
    return scan(Phantom(length=33, turn=12, bladder=7, size=(544, 368), mm_per_pixel=(0.18, 0.18)), seed=101)


@pytest.fixture
def server(tmp_path):
    """Started by the test, and killed after it."""
    started = Server(tmp_path / "workspace")
    yield started
    started.kill()
