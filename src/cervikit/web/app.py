"""The application: its page, its uploads and jobs, and each instrument's routes."""

import json
import mimetypes
import secrets
from collections.abc import Collection, Mapping
from pathlib import Path

from fastapi import APIRouter, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

import cervikit
from cervikit.core.errors import CervikitError
from cervikit.core.files import JsonObject
from cervikit.core.limits import MAX_UPLOAD_BYTES
from cervikit.core.reports.html import render
from cervikit.labor import Model as LaborModel
from cervikit.ultrasound import Model as UltrasoundModel
from cervikit.ultrasound.results.reviewable import ChangedElsewhere
from cervikit.web import colposcopy, labor, ultrasound
from cervikit.web.common import FILE_BODY, Body, JSONResponse, Name, Space, TheRun, received
from cervikit.web.guard import Guard
from cervikit.web.runs import Instrument, Missing
from cervikit.web.workspace import Workspace

_STATIC = Path(__file__).with_name("static")
_STATUSES: dict[type, int] = {Missing: 404, ChangedElsewhere: 409}
router = APIRouter(prefix="/api", tags=["uploads"])


class NewRun(Body):
    instrument: Instrument


@router.get("/runs")
def list_runs(workspace: Space) -> JsonObject:
    """Every upload and opened results folder, and where the uploads are kept."""
    runs = [run.describe() for run in list(workspace.runs.values())]
    return {"workspace": str(workspace.folder), "most_upload_bytes": MAX_UPLOAD_BYTES, "runs": runs}


@router.post("/runs", status_code=201)
def create_run(new: NewRun, workspace: Space) -> JsonObject:
    return workspace.create(new.instrument).describe()


@router.get("/runs/{run}")
def read_run(run: TheRun) -> JsonObject:
    """Its `state` is new, running, cancelling, cancelled, failed or done."""
    return run.describe()


@router.put("/runs/{run}/files", openapi_extra=FILE_BODY)
async def add_file(run: TheRun, name: Name, request: Request) -> dict[str, bool]:
    """A file that is no image, DICOM or video is not kept, and is listed as passed over."""
    async with received(request, name) as path:
        return {"kept": run.add(name, path)}


@router.post("/runs/{run}/cancel")
def cancel_run(run: TheRun, workspace: Space) -> JsonObject:
    """What is finished stays, and starting again does the rest."""
    workspace.cancel(run)
    return run.describe()


@router.delete("/runs/{run}", status_code=204)
def delete_run(run: TheRun, workspace: Space) -> None:
    """Delete an upload, with its results and reviews."""
    workspace.delete(run)


def create_app(
    workspace: Workspace,
    token: str,
    hosts: Collection[str],
    model: UltrasoundModel,
    labor_models: Mapping[str, LaborModel],
    reader: str,
) -> Guard:
    description = "Send the launch token as `Authorization: Bearer TOKEN`, or as `?token=TOKEN`."
    # FastAPI's own documentation pages load their scripts from the internet.
    app = FastAPI(
        title="cervikit",
        version=cervikit.__version__,
        description=description,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        default_response_class=JSONResponse,
    )
    app.state.workspace = workspace
    app.state.model = model
    app.state.reader = reader
    app.state.labor_models = labor_models
    for routes in (ultrasound.router, router, labor.router, colposcopy.router):
        app.include_router(routes)
    # Windows takes these from its registry, where other programs often leave text/plain.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    app.mount("/static", StaticFiles(directory=_STATIC))
    app.openapi().setdefault("components", {})["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    app.openapi()["security"] = [{"token": []}]

    @app.get("/", include_in_schema=False)
    def page() -> HTMLResponse:
        # A cookie would go to every other server on this machine too, so each address carries the token itself.
        imports = {f"/static/{path.name}": f"/static/{path.name}?token={token}" for path in _STATIC.glob("*.js")}
        nonce = secrets.token_urlsafe(16)
        policy = f"default-src 'self'; script-src 'self' 'nonce-{nonce}'; img-src 'self' blob: data:; "
        policy += "base-uri 'none'; frame-ancestors 'none'"
        html = render("web/page.html", token=token, nonce=nonce, imports=json.dumps({"imports": imports}))
        return HTMLResponse(html, headers={"Content-Security-Policy": policy})

    @app.exception_handler(CervikitError)
    async def refuse(_request: Request, error: CervikitError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, _STATUSES.get(type(error), 422))

    @app.exception_handler(RequestValidationError)
    async def refuse_request(_request: Request, error: RequestValidationError) -> JSONResponse:
        lines = (f"{'.'.join(map(str, fault['loc'][1:]))}: {fault['msg']}" for fault in error.errors()[:3])
        return JSONResponse({"detail": "; ".join(lines).encode(errors="replace").decode()}, 422)

    @app.exception_handler(OSError)
    async def out_of_reach(_request: Request, error: OSError) -> JSONResponse:
        return JSONResponse(
            {"detail": f"a file could not be read or saved: {error.strerror}. Check the disk, and try again"}, 507
        )

    return Guard(app, token, hosts)
