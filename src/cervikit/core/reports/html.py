"""The HTML frame that every report extends. Pages load nothing from outside their folder and run no script."""

import os
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, PrefixLoader, StrictUndefined

import cervikit
from cervikit.core.files import write_atomically


@cache
def _environment(instrument: str) -> Environment:
    packages = {instrument: f"cervikit.{instrument}", "core": "cervikit.core.reports"}
    loader = PrefixLoader({name: PackageLoader(package) for name, package in packages.items()})
    environment = Environment(
        loader=loader,
        autoescape=True,
        auto_reload=False,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = lambda value, digits=1: "–" if value is None else f"{value:.{digits}f}"
    environment.filters["url"] = lambda name: quote(os.fsencode(name))
    return environment


def write_report(folder: Path, template: str, *, title: str, notes: list[str] | None = None, **content: Any) -> None:
    """`template` is like "ultrasound/measure.html": a package, then a file in its templates folder."""
    html = render(template, title=title, notes=notes or [], version=cervikit.__version__, **content)
    write_atomically(folder / "report.html", html)


def render(template: str, **content: Any) -> str:
    return _environment(template.split("/")[0]).get_template(template).render(**content)
