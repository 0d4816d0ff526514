"""What a run of `align` would remove from its folder, worked out before anything is changed."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property

from cervikit.colposcopy.file_hashes import base_name, recorded_hashes
from cervikit.colposcopy.options import Options
from cervikit.colposcopy.regions import CERVIX
from cervikit.colposcopy.sequence_job import DONE, Plan, open_reference
from cervikit.colposcopy.sequences import hash_if_readable
from cervikit.colposcopy.timing import FROM_EXIF, FROM_FILE, Times, choose_times, lay_out
from cervikit.core.errors import CervikitError, Refusal
from cervikit.core.files import hash_json
from cervikit.core.losses import describe_loss
from cervikit.core.records import FAILED, Record
from cervikit.core.run_folder import RunFolder

_RESULTS = "the results"


def find_losses(folder: RunFolder, plans: list[Plan], options: Options) -> list[str]:
    """Phrases for `stop_unless_pruning`."""
    inputs = _Inputs(plans)
    displaced = set(folder.dropped(inputs.paths, inputs.content_hash))
    lost: dict[str, list[str]] = defaultdict(list)
    for record in folder.earlier:
        if record.status != DONE:
            continue
        in_place = None if record.file in displaced else inputs.plans.get(record.file)
        plan = in_place or inputs.holder_of(record)
        if plan is None:
            lost[_RESULTS].append(record.file)
            continue
        lost[_RESULTS] += [f"{record.file}/{base_name(name)}" for name in inputs.missing_files(record, in_place)]
        if record.options_hash != plan.options_hash(options):
            for what in _lost_by_options(record, plan, options):
                lost[what].append(record.file)
    return [phrase for what, names in lost.items() for phrase in describe_loss(what, names)]


class _Inputs:
    """This run's files. They are hashed only if some result seems to be going."""

    def __init__(self, plans: list[Plan]) -> None:
        self.plans = {plan.sequence.name: plan for plan in plans}
        self.paths = {name: [source.path for source in plan.sequence.files] for name, plan in self.plans.items()}
        self._sources = [source for plan in plans for source in plan.sequence.files]
        self._hash_of = cache(hash_if_readable)

    def content_hash(self, name: str) -> str:
        return hash_json([self._hash_of(path) for path in self.paths[name]])

    def holder_of(self, record: Record) -> Plan | None:
        """The sequence that the record's files have moved to."""
        hashes = recorded_hashes(record, self._sources, self._hash_of).values()
        return next((self._by_content[content] for content in hashes if content in self._by_content), None)

    def missing_files(self, record: Record, in_place: Plan | None) -> list[str]:
        """The files with results that are neither where they were, edited or not, nor anywhere else."""
        finished = dict.fromkeys(row["file"] for row in record.values["frames"] if row["status"] != FAILED)
        still_there = {base_name(source.name) for source in in_place.sequence.files} if in_place else set()
        gone = [name for name in finished if base_name(name) not in still_there]
        if not gone:
            return []
        hashes = recorded_hashes(record, self._sources, self._hash_of)
        return [name for name in gone if hashes.get(name) not in self._by_content]

    @cached_property
    def _by_content(self) -> dict[str, Plan]:
        plans = {self._hash_of(path): self.plans[name] for name, paths in self.paths.items() for path in paths}
        plans.pop("", None)
        return plans


def _lost_by_options(record: Record, plan: Plan, options: Options) -> Iterator[str]:
    try:
        open_reference(plan, options)
    except CervikitError as error:
        yield f"the results (since {error})"
        return
    if not options.fields and any(name.startswith(f"{record.file}/fields/") for name in record.outputs):
        yield "the fields (--fields)"
    if plan.sequence.multi_frame and options.every and _loses_frames(record, options.every):
        yield "frames (--every)"
    for region in record.values["regions"]:
        if region["region"] != CERVIX and region["region"] not in plan.regions:
            yield f"the curve of {region['region']} (--region)"
    if record.values["curves"] and (reason := _why_no_curves(record, plan, options)):
        yield f"the whitening (since {reason})"


def _loses_frames(record: Record, every: float) -> bool:
    """Whether two of the video's finished frames fall into one step of this sampling, or have no times."""
    own = _own_times(record)
    if own is None:
        return True
    if every == record.values.get("every"):
        return False
    # The reference is kept even where the sampling skips it.
    sampled = [time for frame, time in own.seconds.items() if frame == 0 or frame != record.values["reference"]]
    return len({(time + 1e-3) // every for time in sampled}) < len(sampled)


def _why_no_curves(record: Record, plan: Plan, options: Options) -> str:
    # Release 0.2.0 gave curves in a light that it could not read, and named no source for its colour.
    needs_fixed_light = record.values.get("needs_fixed_light") or not record.values["light_colour_from"]
    if needs_fixed_light and not options.fixed_light:
        return "it needs --fixed-light"
    rows = record.values["frames"]
    files = plan.sequence.files
    if not plan.sequence.multi_frame and len(files) != len(rows):
        return ""  # the earlier frames don't tell what these will give
    names = {row["frame"]: files[0 if plan.sequence.multi_frame else row["frame"]].name for row in rows}
    usable = {row["frame"] for row in record.values["curves"]}
    try:
        lay_out(names, usable, choose_times(names, _own_times(record), plan.listed_times, options), options)
    except Refusal as refusal:
        return str(refusal)
    return ""


def _own_times(record: Record) -> Times | None:
    """What the files themselves gave. Release 0.2.0 kept that only where it was used."""
    column = "time_s" if record.values["times_from"] in (FROM_FILE, FROM_EXIF) else "own_time_s"
    seconds = {row["frame"]: row[column] for row in record.values["frames"] if row.get(column) is not None}
    return Times(seconds, FROM_FILE) if seconds else None
