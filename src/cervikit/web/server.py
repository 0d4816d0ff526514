"""`cervikit serve`."""

import secrets
import socket
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

import uvicorn

from cervikit import labor, ultrasound
from cervikit.core.errors import CervikitError
from cervikit.core.signature import reader_name
from cervikit.ultrasound.results.work_list import blind_work_list
from cervikit.web.app import create_app
from cervikit.web.workspace import Workspace


def serve(
    results: Sequence[Path],
    *,
    workspace: Path,
    inputs: Sequence[Path],
    port: int,
    model: str | None,
    labor_models: Sequence[Path],
    reader: str | None,
    blind: bool,
    announce: Callable[[str], None],
) -> None:
    """Listen on loopback until interrupted. `announce` is given the page's address."""
    if blind and reader is None:
        raise CervikitError("a blind reading needs its reader's name; add --reader NAME")
    reader = reader_name(reader)
    folders = [path for path in labor_models if path != Path("example") or path.exists()]  # that is always offered
    fitted = {f"{number}. {path.absolute().name}": labor.Model(path) for number, path in enumerate(folders, 1)}
    loaded = ultrasound.Model(model, threads=None)
    token = secrets.token_urlsafe(24)
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise CervikitError(f"port {port} can't be used; leave out --port to get a free one") from error
    # Without this, a reply's second packet waits 40 ms for the first to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with listener, closing(Workspace(workspace, results, inputs)) as space:
        hosts = [f"{name}:{listener.getsockname()[1]}" for name in ("127.0.0.1", "localhost")]
        if blind:
            _check_can_be_read_blind(space, reader)
        offered = fitted | {"example": labor.Model("example")}
        app = create_app(space, token, hosts, loaded, offered, reader, blind=blind)
        announce(f"http://{hosts[0]}/?token={token}")
        # An access log would hold the token and the names of patients' files.
        settings = uvicorn.Config(
            app,
            access_log=False,
            log_level="warning",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=3,
        )
        uvicorn.Server(settings).run([listener])


def _check_can_be_read_blind(space: Workspace, reader: str) -> None:
    for run in space.runs.values():
        if run.uploaded:
            continue
        if run.instrument != "ultrasound":
            raise CervikitError(f"{run.results}: only ultrasound results can be read blind")
        results = ultrasound.Results(run.results, reader, blind=True)
        if not blind_work_list(results, results.author):
            raise CervikitError(f"{run.results}: these results hold no scan to read; masks alone can't be read blind")
    if not any(run.instrument == "ultrasound" and run.job.state == "done" for run in space.runs.values()):
        raise CervikitError("there is nothing to read blind; give a folder of results from `ultrasound measure`")
