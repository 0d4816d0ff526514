"""What a blind reader's server says of its runs. It has no other routes but those for reviewing."""

from fastapi import APIRouter

from cervikit.core.files import JsonObject
from cervikit.web.common import Space, TheRun
from cervikit.web.runs import Run

router = APIRouter(prefix="/api", tags=["blind reading"])


@router.get("/runs")
def list_runs(workspace: Space) -> JsonObject:
    """The finished ultrasound results."""
    runs = [run for run in workspace.runs.values() if run.instrument == "ultrasound" and run.job.state == "done"]
    return {"runs": list(map(_described, runs))}


@router.get("/runs/{run}")
def read_run(run: TheRun) -> JsonObject:
    return _described(run)


def _described(run: Run) -> JsonObject:
    """An upload's own title may hold a file's name."""
    upload = run.uploaded
    title = (upload.name or f"Upload {upload.number}") if upload else run.title
    return {
        "id": run.id,
        "instrument": run.instrument,
        "title": title,
        "uploaded": bool(upload),
        "state": run.job.state,
    }
