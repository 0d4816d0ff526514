"""The application: its page, its uploads and jobs, and each instrument's routes."""

import json
import mimetypes
import secrets
from collections.abc import Collection, Mapping
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

import cervikit
from cervikit.core.errors import CervikitError
from cervikit.core.reports.html import render
from cervikit.labor import Model as LaborModel
from cervikit.ultrasound import Model as UltrasoundModel
from cervikit.ultrasound.results.reviewable import ChangedElsewhere
from cervikit.web import blind as blind_routes
from cervikit.web import colposcopy, labor, report_routes, ultrasound, ultrasound_review, upload_routes
from cervikit.web.common import JSONResponse
from cervikit.web.guard import Guard, refusal
from cervikit.web.runs import Missing
from cervikit.web.workspace import Workspace

_STATIC = Path(__file__).with_name("static")
_STATUSES: dict[type, int] = {Missing: 404, ChangedElsewhere: 409}
_ROUTES = (ultrasound, ultrasound_review, upload_routes, labor, colposcopy, report_routes)
_BLIND_ROUTES = (blind_routes, ultrasound_review)


def create_app(
    workspace: Workspace,
    token: str,
    hosts: Collection[str],
    model: UltrasoundModel,
    labor_models: Mapping[str, LaborModel],
    reader: str,
    *,
    blind: bool = False,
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
    app.state.token = token
    app.state.model = model
    app.state.reader = reader
    app.state.labor_models = labor_models
    app.state.blind = blind
    for routes in _BLIND_ROUTES if blind else _ROUTES:
        app.include_router(routes.router)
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
        import_map = json.dumps({"imports": imports})
        html = render("web/page.html", token=token, nonce=nonce, imports=import_map, reader=reader, blind=blind)
        return HTMLResponse(html, headers={"Content-Security-Policy": policy})

    @app.exception_handler(CervikitError)
    async def refuse(request: Request, error: CervikitError) -> Response:
        return refusal(request.url.path, _STATUSES.get(type(error), 422), str(error))

    @app.exception_handler(HTTPException)
    async def refuse_address(request: Request, error: HTTPException) -> Response:
        return refusal(request.url.path, error.status_code, error.detail, error.headers)

    @app.exception_handler(ClientDisconnect)
    async def drop_request(_request: Request, _error: ClientDisconnect) -> Response:
        """A page that is reloaded while it sends a file is no fault, and nobody is left to answer."""
        return Response(status_code=400)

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
