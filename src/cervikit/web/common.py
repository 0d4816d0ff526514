"""What the routes share."""

import json
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, Query, Request, Response, responses
from pydantic import BaseModel, ConfigDict

from cervikit.core.files import JsonObject
from cervikit.web.runs import Run, safe_suffix
from cervikit.web.workspace import Workspace

FILE_BODY: JsonObject = {
    "requestBody": {
        "required": True,
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}
Name = Annotated[
    str, Query(min_length=1, max_length=500, pattern=r"^[^\x00-\x1f]+$", description="The file's name, as text.")
]


class JSONResponse(responses.JSONResponse):
    """In ASCII, with escapes: a file's name may hold bytes that are not UTF-8."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, allow_nan=False, separators=(",", ":")).encode()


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


def download(content: bytes | str, name: str, media_type: str) -> Response:
    """`name` is ours, never the user's."""
    return Response(content, media_type=media_type, headers={"Content-Disposition": f'attachment; filename="{name}"'})
