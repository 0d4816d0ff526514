"""Routes for a run's report, with its pictures, and its tables. They show every answer that the results hold."""

import os
import re
from pathlib import Path, PurePosixPath

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse, HTMLResponse

from cervikit.core.files import JsonObject
from cervikit.core.runs.folder import REVIEWS, output_files, output_folders
from cervikit.web.common import TheRun, download, download_name
from cervikit.web.runs import Missing, Run

router = APIRouter(tags=["reports"])
_REPORT = "report.html"
_PICTURE_TYPES = {".png": "image/png", ".jpg": "image/jpeg", ".svg": "image/svg+xml"}
# No script runs. The origin is kept, since the pictures are served to no other.
_POLICY = {
    "Content-Security-Policy": "default-src 'none'; img-src 'self' data:; style-src 'unsafe-inline'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; sandbox allow-same-origin allow-downloads"
}
# A link or picture whose address is a relative path. A user's text can't look like one: its < and quotes are escaped.
_RELATIVE_ADDRESS = re.compile(r"""(<(?:a|img)(?: [\w-]+="[^"<>]*")*? (?:href|src)="[\w.%~-][\w.%~/-]*)(?=["#])""")


@router.get("/api/runs/{run}/results")
def list_results(run: TheRun) -> JsonObject:
    """The paths of the report, if there is one, and of every table. Each is served below /results/{run}/."""
    of_reviews = [f"{REVIEWS}/{path.name}" for path in sorted((run.results / REVIEWS).glob("*.csv"))]
    paths = [path for path in (*output_files(run.results), *of_reviews) if _output(run, path)]
    return {
        "report": _REPORT if _REPORT in paths else None,
        "tables": [path for path in paths if path.endswith(".csv")],
    }


@router.get("/results/{run}/{path:path}", response_class=Response)
def read_result(run: TheRun, path: str, request: Request) -> Response:
    """A report, a picture that one refers to, run.json or a table."""
    if file := _output(run, path):
        if file.name == _REPORT:
            return HTMLResponse(_with_token(file, request.app.state.token), headers=_POLICY)
        if file.suffix in _PICTURE_TYPES:
            return FileResponse(file, media_type=_PICTURE_TYPES[file.suffix], headers=_POLICY)
        if file.suffix == ".csv":
            return download(file.read_bytes(), download_name(run, file.stem, "csv"), "text/csv")
        if path == "run.json":
            return FileResponse(file, media_type="application/json")
    raise Missing("these results have no such report, picture or table")


def _output(run: Run, path: str) -> Path | None:
    """A file that cervikit wrote into the results folder. The user's own files may lie there too, and links too."""
    parts = PurePosixPath(path).parts
    if not parts or any(part.startswith(".") or "\0" in part for part in parts):
        return None
    if parts[0] not in (*output_files(run.results), *output_folders(run.results)):
        return None
    file = Path(os.path.realpath(run.results / path))
    return file if file.is_relative_to(run.results.resolve()) and file.is_file() else None


def _with_token(report: Path, token: str) -> str:
    """The browser asks for each picture and link by itself, so each address needs the token."""
    html = report.read_text(encoding="utf-8", errors="replace")
    return _RELATIVE_ADDRESS.sub(lambda address: f"{address[1]}?token={token}", html)
