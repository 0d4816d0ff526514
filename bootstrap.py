"""Set up .venv in this checkout, then run the demo or the tests: python bootstrap.py demo | test [ARGUMENTS]."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# What to install, and what to run.
TASKS = {
    "demo": (["--editable", str(ROOT)], ["cervikit", "demo"]),
    "test": (["--editable", f"{ROOT}[all,dev]", "--constraint", str(ROOT / "tests/constraints.txt")], ["pytest"]),
}


def main() -> int:
    task = sys.argv[1] if len(sys.argv) > 1 else ""
    if task not in TASKS:
        print(__doc__, file=sys.stderr)
        return 2
    if sys.version_info < (3, 11):  # noqa: UP036 (this script runs before anything has checked)
        print("cervikit needs Python 3.11 or newer.", file=sys.stderr)
        return 2
    requirements, command = TASKS[task]
    if not PYTHON.exists():
        venv.create(ROOT / ".venv", with_pip=True, symlinks=os.name != "nt")
    print("Installing into .venv ...", flush=True)
    install = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *requirements]
    return subprocess.call(install) or subprocess.call([PYTHON, "-m", *command, *sys.argv[2:]], cwd=ROOT)


if __name__ == "__main__":
    sys.exit(main())
