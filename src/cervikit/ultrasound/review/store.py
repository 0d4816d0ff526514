"""The reviews that a results folder keeps. Each belongs to an image's content, whatever its file is called."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from cervikit.core.files import hash_json, write_atomically
from cervikit.core.runs.folder import REVIEWS
from cervikit.core.runs.records import Record
from cervikit.ultrasound.review.author import Author
from cervikit.ultrasound.review.finding import REVIEW_STATES, Finding
from cervikit.ultrasound.review.stored_review import WHOLE_CINE, Review, write_review


@dataclass(frozen=True)
class Snapshot:
    """Some authors' review files for one content, as they were."""

    content_hash: str
    authors: Collection[Author]
    files: Mapping[Path, bytes]


class ReviewStore:
    """The folder's reviews/. For each author, a file has its own review or, failing that, that of a copy."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder / REVIEWS
        self._by_name: dict[str, tuple[tuple[int, int], Review]] = {}
        self._by_content: dict[str, set[Review]] = defaultdict(set)

    def refresh(self) -> set[str]:
        """Read what has changed on disk. Returns the content hashes of the images that this concerns."""
        known = self._by_name
        current = {}
        for entry in self._entries():
            status = entry.stat()
            stamp = (status.st_mtime_ns, status.st_ino)
            unchanged = entry.name in known and known[entry.name][0] == stamp
            current[entry.name] = known[entry.name] if unchanged else (stamp, Review.read(Path(entry.path)))
        changed = {review for _, review in known.values()} ^ {review for _, review in current.values()}
        for review in changed:
            self._by_content[review.content_hash] ^= {review}
        self._by_name = current
        return {review.content_hash for review in changed}

    def find(self, record: Record, copies: Sequence[str]) -> dict[Author, dict[int, Review]]:
        """Each author's reviews of the record's file, by frame. `copies` are the files with its content, itself too."""
        found: dict[Author, dict[int, Review]] = defaultdict(dict)
        for (author, frame), reviews in self._of_content(record).items():
            review = _owners(reviews, copies).get(record.file) or reviews[0]
            if review.state:
                found[author][frame] = review
        return dict(found)

    def without_image(self, records: Collection[Record]) -> list[str]:
        """The files, as they were called, whose reviewed content is not among these records."""
        present = {(record.content_hash, frame) for record in records for frame in (record.frame, WHOLE_CINE)}
        reviews = (review for _, review in self._by_name.values())
        return sorted({review.file for review in reviews if (review.content_hash, review.frame) not in present})

    def save(self, record: Record, finding: Finding, copies: Sequence[str], author: Author) -> None:
        """Store the finding in place of her review of the file, or forget that if the finding is the automatic one."""
        signed = hash_json([author.key, author.role])[:12]
        path = self.folder / f"{record.key}-{record.content_hash[:24]}-{signed}.json"
        reviews = self._of_content(record).get((author, record.frame), [])
        own = _owners(reviews, copies).get(record.file)
        would_follow_a_copy = any(review is not own for review in reviews)
        stays = bool(finding.state) or would_follow_a_copy
        if stays:
            write_review(path, record, finding, author, own)
        if own and not (stays and own.path == path):
            own.path.unlink(missing_ok=True)

    def snapshot(self, record: Record, authors: Collection[Author]) -> Snapshot:
        paths = self._paths(record.content_hash, authors)
        return Snapshot(record.content_hash, authors, {path: path.read_bytes() for path in paths})

    def restore(self, snapshot: Snapshot) -> None:
        for path, content in snapshot.files.items():
            write_atomically(path, content, durable=True)
        for path in set(self._paths(snapshot.content_hash, snapshot.authors)) - snapshot.files.keys():
            path.unlink(missing_ok=True)

    def _paths(self, content_hash: str, authors: Collection[Author]) -> Iterable[Path]:
        return [review.path for review in self._by_content.get(content_hash, ()) if review.author in authors]

    def _of_content(self, record: Record) -> dict[tuple[Author, int], list[Review]]:
        """By author and frame, each in order of precedence."""
        grouped = defaultdict(list)
        for review in sorted(self._by_content.get(record.content_hash, ()), key=_precedence):
            grouped[review.author, review.frame].append(review)
        return grouped

    def _entries(self) -> list[os.DirEntry[str]]:
        if not self.folder.is_dir():
            return []
        with os.scandir(self.folder) as entries:
            return [entry for entry in entries if entry.name.endswith(".json") and not entry.name.startswith(".")]


def _precedence(review: Review) -> tuple[int, int, str]:
    """Reviewers reject a copy for being one, so a length goes before a rejection; and then the latest goes first."""
    return REVIEW_STATES.index(review.state), -review.saved_ns, review.path.name


def _owners(reviews: Sequence[Review], files: Sequence[str]) -> dict[str, Review]:
    """Each file's own among the reviews of one content, which are in order of precedence.

    Identical files may have been reviewed differently, and renamed or moved since. So they are paired by their whole
    names first, then by their last parts, and what is left in order.
    """
    owners: dict[str, Review] = {}
    unclaimed = list(reviews)
    for likeness in (_whole_name, _last_part, _any_name):
        for file in files:
            if not unclaimed:
                return owners
            if file in owners:
                continue
            review = next((review for review in unclaimed if likeness(review.file) == likeness(file)), None)
            if review:
                owners[file] = review
                unclaimed.remove(review)
    return owners


def _whole_name(file: str) -> str:
    return file


def _last_part(file: str) -> str:
    return file.rpartition("/")[2]


def _any_name(_file: str) -> str:
    return ""
