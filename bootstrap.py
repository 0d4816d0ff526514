"""Set up .venv in this checkout, then run the demo or the tests: python bootstrap.py demo | test [ARGUMENTS]."""

import os
import subprocess
import sys
import venv
from pathlib import Path

MIN_PYTHON = (3, 11)
WRONG_CALL = 2  # the exit status

ROOT = Path(__file__).resolve().parent
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
REQUIREMENTS = {
    "demo": ["--editable", str(ROOT)],
    "test": ["--editable", f"{ROOT}[all,dev]", "--constraint", str(ROOT / "tests/constraints.txt")],
}
COMMANDS = {"demo": ["cervikit", "demo"], "test": ["pytest"]}


def main() -> int:
    task = sys.argv[1] if len(sys.argv) > 1 else ""
    if task not in COMMANDS:
        print(__doc__, file=sys.stderr)
        return WRONG_CALL
    if sys.version_info < MIN_PYTHON:
        print("cervikit needs Python 3.11 or newer.", file=sys.stderr)
        return WRONG_CALL
    if not PYTHON.exists():
        venv.create(ROOT / ".venv", with_pip=True, symlinks=os.name != "nt")
    print("Installing into .venv ...", flush=True)
    install = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *REQUIREMENTS[task]]
    if not sys.dont_write_bytecode:
        install.append("--no-compile")  # most modules are never imported, and Python compiles the rest as it needs them
    install_status = subprocess.call(install)
    if install_status != 0:
        return install_status
    return subprocess.call([PYTHON, "-m", *COMMANDS[task], *sys.argv[2:]], cwd=ROOT)


if __name__ == "__main__":
    sys.exit(main())
