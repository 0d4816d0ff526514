import gc
import os
from pathlib import Path

import pytest
from helpers import program
from hypothesis import settings
from playwright.sync_api import expect, sync_playwright
from serving import BROWSER_FLAGS, Server

from cervikit.ultrasound.simulation.phantom import Phantom
from cervikit.ultrasound.simulation.scan import scan

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=40)
settings.load_profile("seeded")

# By default Python looks for cycles so often that it takes a third of the time of importing torch and MONAI.
gc.set_threshold(20_000)

# They start first, so that no worker is left with one of them while the other is idle.
SLOWEST_FILES = (
    "test_real_images.py",
    "test_archive.py",
    "test_labor_models.py",
    "test_training.py",
    "test_colposcopy.py",
    "test_browser.py",
    "test_colposcopy_training.py",
)


def pytest_collection_modifyitems(items):
    """After the slowest files, those that start servers and browsers: quick ones are left for the end."""
    ranks = {name: rank for rank, name in enumerate(SLOWEST_FILES)}
    items.sort(key=lambda item: (ranks.get(item.path.name, len(ranks)), item.path.parent.name != "interfaces"))


def pytest_collection_finish():
    """What the imports made lives to the end, so later searches for cycles may skip it."""
    gc.freeze()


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


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    """Started once by a file's own fixture, and killed after its last test."""
    started = Server(tmp_path_factory.mktemp("server") / "workspace")
    yield started
    started.kill()


expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=BROWSER_FLAGS)


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(viewport={"width": 1440, "height": 860}), []
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.on(
        "request",
        lambda request: request.url.startswith(("http://127.0.0.1:", "data:", "blob:")) or faults.append(request.url),
    )
    yield page
    page.close()
    assert not faults
