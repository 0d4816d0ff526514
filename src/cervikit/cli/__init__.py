"""The command line: parse, call the library, show. Commands import the library late, so --help is instant."""

import gc
import io
import logging
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from cervikit import CervikitError, __version__
from cervikit.cli import colposcopy, labor, options, ultrasound
from cervikit.core.errors import DEBUG_VARIABLE, show_traceback

app = typer.Typer(
    help="Measure the uterine cervix, offline. Research software, not a medical device.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # they would print local variables, and with them patient data
)
app.add_typer(ultrasound.app, name="ultrasound")
app.add_typer(labor.app, name="labor")
app.add_typer(colposcopy.app, name="colposcopy")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"cervikit {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
    debug: Annotated[
        bool,
        typer.Option(
            "--debug", help="Print the whole traceback of each failure. It may stand anywhere in the command."
        ),
    ] = False,
) -> None:
    if debug:
        os.environ[DEBUG_VARIABLE] = "1"


@app.command()
def demo(out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write.")] = Path("cervikit-demo")) -> None:
    """Try cervikit on simulated data that it generates."""
    from cervikit.demo import run_demo

    print("These are simulated, not patients.")
    for line in run_demo(out):
        print(line)
    print(f"Report: {out / 'report.html'}")


@app.command()
def serve(
    results: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[RESULTS...]", help="Folders from `ultrasound measure` or `colposcopy align`."),
    ] = None,
    inputs: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="Those results' own inputs, for DICOM output and original frames."),
    ] = None,
    workspace: Annotated[Path, typer.Option(metavar="DIR", help="Where uploads and their results are kept.")] = Path(
        "cervikit-workspace"
    ),
    model: options.Model = None,
    labor_model: Annotated[
        list[Path] | None, typer.Option(metavar="MODEL", help="A model from `labor fit` to offer. May be repeated.")
    ] = None,
    reader: Annotated[
        str | None, typer.Option(metavar="NAME", help="Who is reviewing. Each reader's reviews are kept apart.")
    ] = None,
    blind: Annotated[
        bool,
        typer.Option("--blind", help="Hide the model's, the sonographer's and other readers' answers, and shuffle."),
    ] = False,
    port: Annotated[int, typer.Option(help="On 127.0.0.1. Default: any that is free.")] = 0,
) -> None:
    """Review results, or drop in files, on a page that only this computer can open."""
    from cervikit.core.extras import require

    require("serve")
    from cervikit.web.server import serve

    def announce(address: str) -> None:
        print(f"Open {address}\nUploads are kept in {workspace.absolute()}. Press Ctrl-C to stop.", flush=True)

    serve(
        results or (),
        workspace=workspace,
        inputs=inputs or (),
        port=port,
        model=model,
        labor_models=labor_model or (),
        reader=reader,
        blind=blind,
        announce=announce,
    )


class _CurrentStderr(logging.Handler):
    """A progress bar takes over sys.stderr, so that lines appear above it and not through it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr)


def _debug_first(arguments: list[str]) -> list[str]:
    """People add --debug at the end of a command that failed, but it is an option of the whole program."""
    return sorted(arguments, key=lambda argument: argument != "--debug")


def main() -> None:
    # A large job makes millions of rows that live to its end, and Python would keep searching them for cycles.
    gc.set_threshold(20_000)
    # A pipe on Windows is cp1252, and a file's name on Linux may not be text at all.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    log = logging.getLogger("cervikit")
    log.addHandler(_CurrentStderr())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        app(_debug_first(sys.argv[1:]), prog_name="cervikit")
    except CervikitError as error:
        show_traceback(error)
        print(f"cervikit: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        show_traceback(error)
        print(f"cervikit: {error.filename or 'a file could not be written'}: {error.strerror}", file=sys.stderr)
        sys.exit(1)
