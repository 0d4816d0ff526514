"""What every request passes first: the launch token, its Host and Origin, and a limit on its size."""

import hmac
from collections.abc import Collection, Mapping

from starlette.datastructures import Headers, MutableHeaders, QueryParams
from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cervikit.core.limits import MAX_UPLOAD_BYTES
from cervikit.core.reports.html import render
from cervikit.web.common import JSONResponse
from cervikit.web.wording import in_page_words

_MAX_JSON_BYTES = 8_000_000
UPLOADS = ("/files", "/ultrasound/measure", "/labor/table")
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'; sandbox",
}
_FOR_PROGRAMS = ("/api/", "/openapi.json")
_REFUSAL_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"
_TITLES = {401: "This address no longer works", 403: "This is not cervikit's address", 404: "There is no such page"}


def refusal(path: str, status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    """JSON for a program, and a page that explains itself for a person."""
    if path.startswith(_FOR_PROGRAMS):
        return JSONResponse({"detail": detail}, status, headers)
    title = _TITLES.get(status, "This can't be shown")
    html = render("web/refusal.html", title=title, detail=in_page_words(detail), needs_new_address=status in (401, 403))
    return HTMLResponse(html, status, {**(headers or {}), "Content-Security-Policy": _REFUSAL_POLICY})


class Guard:
    """Another site's page can reach loopback through the user's browser, and so can other users of this machine."""

    def __init__(self, app: ASGIApp, token: str, hosts: Collection[str]) -> None:
        self._app = app
        self._token = token.encode()
        self._hosts = hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        limit = MAX_UPLOAD_BYTES if scope["path"].endswith(UPLOADS) else _MAX_JSON_BYTES
        received = 0
        too_large = f"this is over the limit of {limit // 10**6:,} MB; divide it into smaller parts"

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(413, too_large)
            return message

        headers = Headers(scope=scope)
        fault = self._fault(headers, QueryParams(scope["query_string"]))
        if fault or int(headers.get("content-length", 0)) > limit:
            status, detail = fault or (413, too_large)
            await refusal(scope["path"], status, detail, {"Connection": "close"})(scope, receive, with_headers)
        else:
            await self._app(scope, counted, with_headers)

    def _fault(self, headers: Headers, query: QueryParams) -> tuple[int, str] | None:
        host = headers.get("host", "").lower()
        if host not in self._hosts or headers.get("origin", f"http://{host}") != f"http://{host}":
            return 403, "requests must come from cervikit's own page, at the address that it printed"
        token = headers.get("authorization", "").removeprefix("Bearer ") or query.get("token", "")
        if not hmac.compare_digest(token.encode(), self._token):
            return 401, "open the whole address that `cervikit serve` printed; its token changes at each start"
        return None
