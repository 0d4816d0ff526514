"""Print each base dependency pinned to the lowest version that pyproject.toml allows, as a constraints file."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
for requirement in project["dependencies"]:
    if ">=" not in requirement:
        raise SystemExit(f"pyproject.toml gives no lowest version for {requirement}")
    print(requirement.replace(">=", "=="))
