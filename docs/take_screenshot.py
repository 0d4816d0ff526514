"""Retake docs/review.png from simulated phantoms: python docs/take_screenshot.py"""

import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from serving import BROWSER_FLAGS, Server

from cervikit.ultrasound.commands.demo import demonstrate


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        demonstrate(Path(folder, "phantoms"), Path(folder, "results"))
        server = Server(Path(folder, "workspace")).start(Path(folder, "results"))
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=BROWSER_FLAGS).new_page()
        page.set_viewport_size({"width": 1280, "height": 760})
        page.goto(server.address)
        page.locator(".work li", has_text="funnel").click()
        page.wait_for_timeout(700)
        page.screenshot(path=Path(__file__).with_name("review.png"))
        server.kill()


if __name__ == "__main__":
    main()
