"""What the routes share."""

import json
import re
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import Depends, Query, Request, Response, responses
from pydantic import BaseModel, ConfigDict

from cervikit.core.files import JsonObject
from cervikit.web.runs import Run
from cervikit.web.upload_files import safe_suffix
from cervikit.web.wording import reworded
from cervikit.web.workspace import Workspace

_MAX_NAME_BYTES = 120  # of the user's part of a download's name
FILE_BODY: JsonObject = {
    "requestBody": {
        "required": True,
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}
NAME_RULES: JsonObject = {"min_length": 1, "max_length": 500, "pattern": r"^[^\x00-\x1f]+$"}
Name = Annotated[str, Query(**NAME_RULES, description="The file's name, as text.")]


class JSONResponse(responses.JSONResponse):
    """In the page's words. It is ASCII, with escapes: a file's name may hold bytes that are not UTF-8."""

    def render(self, content: Any) -> bytes:
        return json.dumps(reworded(content), allow_nan=False, separators=(",", ":")).encode()


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


async def _workspace(request: Request) -> Workspace:
    return request.app.state.workspace


Space = Annotated[Workspace, Depends(_workspace)]


async def _reader(request: Request) -> str:
    return request.app.state.reader


Reader = Annotated[str, Depends(_reader)]  # whose name this server's reviews are saved under


async def _run(run: str, workspace: Space) -> Run:
    return workspace.get(run)


TheRun = Annotated[Run, Depends(_run)]


@asynccontextmanager
async def received(request: Request, name: str) -> AsyncIterator[Path]:
    """The request's body, as a file that is gone afterwards."""
    path = request.app.state.workspace.scratch / f"{secrets.token_hex(8)}{safe_suffix(name)}"
    try:
        with path.open("wb") as file:
            async for chunk in request.stream():
                file.write(chunk)
        yield path
    finally:
        path.unlink(missing_ok=True)


def download_name(source: Run | str | None, what: str, suffix: str) -> str:
    """Such as "scan_7.dcm_measurements_2025-03-14_093005.csv". `source` is a run, or an image's or a birth's name."""
    name = source.title if isinstance(source, Run) else source or ""
    # A long name keeps its end, which is where files differ.
    name = _as_file_name(name).encode()[-_MAX_NAME_BYTES:].decode(errors="ignore").lstrip("._-")
    parts = (name, _as_file_name(what), f"{datetime.now():%Y-%m-%d_%H%M%S}")
    return f"{'_'.join(filter(None, parts))}.{suffix.lstrip('.')}"


def _as_file_name(text: str) -> str:
    """Without what any system forbids in a file's name, and without what can't be seen."""
    visible = "".join(character if character.isprintable() else " " for character in text)
    return re.sub(r"""[\s<>:"'/\\|?*%;]+""", "_", visible).strip("._")


def download(content: bytes | str, name: str, media_type: str) -> Response:
    """A file to be saved under `name`, which may hold any character."""
    in_ascii = re.sub(r"[^A-Za-z0-9._-]", "_", name)
    encoded = quote(name, safe="", errors="replace")
    disposition = f"attachment; filename=\"{in_ascii}\"; filename*=UTF-8''{encoded}"
    return Response(content, media_type=media_type, headers={"Content-Disposition": disposition})
