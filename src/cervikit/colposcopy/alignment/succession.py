"""Which of a run's sequences takes the place of each finished one: where it lay, or wherever its files went."""

from collections import Counter, defaultdict
from functools import cache, cached_property

from cervikit.colposcopy.alignment.file_hashes import recorded_hashes
from cervikit.colposcopy.alignment.plan import Plan
from cervikit.colposcopy.alignment.results import DONE
from cervikit.colposcopy.alignment.stored import read_result
from cervikit.colposcopy.sequence import base_name, hash_if_readable
from cervikit.core.files import hash_json
from cervikit.core.runs.folder import RunFolder
from cervikit.core.runs.records import FAILED, Record


class Succession:
    """`successors` has a plan for each of the `finished` records that lives on, by the record's name.

    No plan succeeds two. While nothing seems to be going, only one photo of each sequence is hashed.
    """

    def __init__(self, folder: RunFolder, plans: list[Plan]) -> None:
        self.finished = [record for record in folder.earlier if record.status == DONE]
        self._plans = {plan.name: plan for plan in plans}
        self._sources = [source for plan in plans for source in plan.sequence.files]
        self._hash_of = cache(hash_if_readable)

        files = {plan.name: plan.files for plan in plans}
        displaced = set(folder.dropped(files, lambda name: hash_json(self._hashes(name))))
        self._in_place = {
            record.file for record in self.finished if record.file not in displaced and self._is_still_there(record)
        }
        self.successors = {name: self._plans[name] for name in self._in_place}
        self._follow_moved_sequences()

    def missing_files(self, record: Record) -> list[str]:
        """The files with results that are neither where they were, edited or not, nor moved elsewhere."""
        successor = self.successors[record.file]
        frames = read_result(record).frames
        gone = list(dict.fromkeys(frame.file for frame in frames if frame.status != FAILED))
        if record.file in self._in_place:
            still_there = {base_name(source.name) for source in successor.sequence.files}
            gone = [name for name in gone if base_name(name) not in still_there]
        if not gone:
            return []
        recorded = self._recorded(record)
        present = self._contents(successor.name) | self._arrivals
        return [name for name in gone if recorded.get(name) not in present]

    def _is_still_there(self, record: Record) -> bool:
        """A sequence of the same name in which every photo differs is another patient's, and no edit."""
        plan = self._plans.get(record.file)
        if plan is None:
            return False
        aligned = self._aligned_contents(record, recorded_hashes(record, plan.sequence.files, self._hash_of))
        return any(self._hash_of(path) in aligned for path in plan.files)

    def _follow_moved_sequences(self) -> None:
        """The pairs that share most photos are settled first, and among those the ones that keep their name."""
        moved = [record for record in self.finished if record.file not in self._in_place]
        if not moved:
            return
        holders = defaultdict(list)
        for name in self._plans.keys() - self._in_place:
            for content in self._contents(name):
                holders[content].append(name)
        shared: Counter[tuple[str, str]] = Counter()
        for record in moved:
            for content in self._aligned_contents(record, self._recorded(record)):
                shared.update((record.file, name) for name in holders[content])

        def priority(pair: tuple[str, str]) -> tuple[int, bool, tuple[str, str]]:
            earlier, name = pair
            return -shared[pair], earlier != name, pair

        taken = set()
        for earlier, name in sorted(shared, key=priority):
            if earlier not in self.successors and name not in taken:
                self.successors[earlier] = self._plans[name]
                taken.add(name)

    @cached_property
    def _arrivals(self) -> set[str]:
        """The content that is new to its sequence. A copy that some sequence had all along has not moved there."""
        had_before: dict[str, set[str]] = defaultdict(set)
        for record in self.finished:
            if record.file in self.successors:
                had_before[self.successors[record.file].name] = set(self._recorded(record).values())
        arrivals = set()
        for name in self._plans:
            arrivals |= self._contents(name) - had_before[name]
        return arrivals

    @staticmethod
    def _aligned_contents(record: Record, hashes: dict[str, str]) -> set[str]:
        """Only the photos of the cervix tell whose sequence it is: every patient's folder may hold the same logo."""
        aligned = {frame.file for frame in read_result(record).frames if frame.output}
        return {content for name, content in hashes.items() if name in aligned}

    def _hashes(self, name: str) -> list[str]:
        return [self._hash_of(path) for path in self._plans[name].files]

    def _contents(self, name: str) -> set[str]:
        """The hashes of those of a plan's files that can be read."""
        return set(self._hashes(name)) - {""}

    def _recorded(self, record: Record) -> dict[str, str]:
        return recorded_hashes(record, self._sources, self._hash_of)
