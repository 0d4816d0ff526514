"""What the package imports is declared, and nothing that the base install brings is under the GPL."""

import ast
import re
import sys
import tomllib
from importlib import metadata

from helpers import ROOT
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
GPL = re.compile(r"\bA?GPL|GNU (Affero )?General Public")


def imported_packages():
    names = set()
    for path in (ROOT / "src/cervikit").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                names.add(node.module)
    return {name.partition(".")[0] for name in names} - sys.stdlib_module_names - {"cervikit"}


def test_every_import_is_declared():
    requirements = list(PROJECT["dependencies"])
    for extra in ("train", "serve", "cluster"):
        requirements += PROJECT["optional-dependencies"][extra]
    declared = {canonicalize_name(Requirement(text).name) for text in requirements}
    providers = metadata.packages_distributions()
    undeclared = []
    for package in sorted(imported_packages()):
        if declared.isdisjoint(map(canonicalize_name, providers.get(package, [package]))):
            undeclared.append(package)
    assert undeclared == []


def base_install():
    """The metadata of every distribution that the base dependencies bring, by name."""
    found = {}
    waiting = list(PROJECT["dependencies"])
    while waiting:
        requirement = Requirement(waiting.pop())
        applies = requirement.marker is None or requirement.marker.evaluate({"extra": ""})
        if applies and requirement.name not in found:
            found[requirement.name] = metadata.metadata(requirement.name)
            waiting += metadata.requires(requirement.name) or []
    return found


def test_no_package_of_the_base_install_is_under_the_gpl():
    under_gpl = []
    for name, fields in base_install().items():
        # The License field may go on to quote the licences of bundled libraries, which NOTICE covers.
        first_line = fields.get("License", "").partition("\n")[0]
        statements = [first_line, fields.get("License-Expression", ""), *fields.get_all("Classifier", [])]
        if any(map(GPL.search, statements)):
            under_gpl.append(name)
    assert under_gpl == []
