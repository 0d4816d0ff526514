"""What a run of `align` would remove from its folder, worked out before anything is changed."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from functools import cache, cached_property

from cervikit.colposcopy.alignment.file_hashes import base_name, recorded_hashes
from cervikit.colposcopy.alignment.job import DONE, Plan, open_reference
from cervikit.colposcopy.alignment.options import Options
from cervikit.colposcopy.alignment.times import FROM_EXIF, FROM_FILE, Times, choose_times, lay_out
from cervikit.colposcopy.sequence import hash_if_readable
from cervikit.colposcopy.whitening.regions import CERVIX
from cervikit.core.errors import CervikitError, Refusal
from cervikit.core.files import hash_json
from cervikit.core.runs.batch import options_hash
from cervikit.core.runs.folder import RunFolder
from cervikit.core.runs.losses import describe_loss
from cervikit.core.runs.records import FAILED, Record

_RESULTS = "the results"


def find_losses(folder: RunFolder, plans: list[Plan], options: Options) -> list[str]:
    """Phrases for `stop_unless_pruning`."""
    succession = _Succession(folder, plans)
    lost: dict[str, list[str]] = defaultdict(list)
    for record in succession.finished:
        plan = succession.successors.get(record.file)
        if plan is None:
            lost[_RESULTS].append(record.file)
            continue
        lost[_RESULTS] += [f"{record.file}/{base_name(name)}" for name in succession.missing_files(record)]
        if record.options_hash != options_hash(plan, asdict(options)):
            for what in _lost_by_options(record, plan, options):
                lost[what].append(record.file)
    return [phrase for what, names in lost.items() for phrase in describe_loss(what, names)]


class _Succession:
    """Which of this run's sequences takes the place of each finished one: where it lay, or wherever its files went.

    None takes the place of two. Files are hashed only if some result seems to be going.
    """

    def __init__(self, folder: RunFolder, plans: list[Plan]) -> None:
        self.finished = [record for record in folder.earlier if record.status == DONE]
        self._plans = {plan.sequence.name: plan for plan in plans}
        self._paths = {name: [source.path for source in plan.sequence.files] for name, plan in self._plans.items()}
        self._sources = [source for plan in plans for source in plan.sequence.files]
        self._hash_of = cache(hash_if_readable)
        displaced = folder.dropped(self._paths, lambda name: hash_json(self._contents(name)))
        self._in_place = ({record.file for record in self.finished} & self._plans.keys()) - set(displaced)
        self.successors = {name: self._plans[name] for name in self._in_place}
        self._follow_moved_sequences()

    def missing_files(self, record: Record) -> list[str]:
        """The files with results that are neither where they were, edited or not, nor moved elsewhere."""
        successor = self.successors[record.file].sequence
        gone = list(dict.fromkeys(row["file"] for row in record.values["frames"] if row["status"] != FAILED))
        if record.file in self._in_place:
            still_there = {base_name(source.name) for source in successor.files}
            gone = [name for name in gone if base_name(name) not in still_there]
        if not gone:
            return []
        hashes = self._recorded(record)
        present = (set(self._contents(successor.name)) | self._arrivals) - {""}
        return [name for name in gone if hashes.get(name) not in present]

    def _follow_moved_sequences(self) -> None:
        """The pairs that share most files are settled first."""
        moved = [record for record in self.finished if record.file not in self._in_place]
        if not moved:
            return
        holders = defaultdict(list)
        for name in self._plans.keys() - self._in_place:
            for content in set(self._contents(name)) - {""}:
                holders[content].append(name)
        shared: Counter[tuple[str, str]] = Counter()
        for record in moved:
            for content in self._recorded(record).values():
                shared.update((record.file, name) for name in holders[content])
        taken = set()
        for earlier, name in sorted(shared, key=lambda pair: (-shared[pair], pair[0] != pair[1], pair)):
            if earlier not in self.successors and name not in taken:
                self.successors[earlier] = self._plans[name]
                taken.add(name)

    @cached_property
    def _arrivals(self) -> set[str]:
        """The content that is new to its sequence. A copy that some sequence had all along has not moved there."""
        had = {
            self.successors[record.file].sequence.name: set(self._recorded(record).values())
            for record in self.finished
            if record.file in self.successors
        }
        return {content for name in self._plans for content in self._contents(name) if content not in had.get(name, ())}

    def _contents(self, name: str) -> list[str]:
        return [self._hash_of(path) for path in self._paths[name]]

    def _recorded(self, record: Record) -> dict[str, str]:
        return recorded_hashes(record, self._sources, self._hash_of)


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
        return "the light's colour is unknown without --fixed-light"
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
