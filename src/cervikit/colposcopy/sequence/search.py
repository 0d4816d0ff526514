"""Group the input files into sequences, and put each sequence's photos in order."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath

from cervikit.colposcopy.sequence.headers import Header, read_header
from cervikit.colposcopy.sequence.reading import Sequence, base_name
from cervikit.core.errors import CervikitError
from cervikit.core.runs.inputs import Found, Input, Inputs, natural_order, output_stems, search_inputs, unique_names
from cervikit.core.runs.passed_over import HIDDEN, PassedOver
from cervikit.core.runs.passed_over import TABLE as PASSED_OVER

_NEVER_PHOTOS = (".nrrd", ".nii", ".nii.gz")
_UNREAD_PHOTOS = (
    *(".heic", ".heif", ".hif", ".avif", ".jxl"),
    *(".arw", ".cr2", ".cr3", ".dng", ".nef", ".nrw", ".orf", ".pef", ".raf", ".raw", ".rw2", ".srw"),
)
# A sequence's output folder can't have the name of anything else in the run folder.
_RESERVED_NAMES = (
    "records",
    "report.html",
    "run.json",
    "frames.csv",
    "sequences.csv",
    "curves.csv",
    "whitening.csv",
    PASSED_OVER,
)

Headers = Mapping[Input, Header]


def search_photos(paths: Inputs) -> Found:
    """Masks and fields often lie beside the photos, as a simulation's truth does. They are passed over."""
    found = search_inputs(paths)
    photos = []
    passed_over = list(found.passed_over)
    for source in found.inputs:
        if source.name.lower().endswith(_NEVER_PHOTOS):
            passed_over.append(PassedOver(source.name, "it is a mask or a field, and no photo"))
        else:
            photos.append(source)
    if not photos:
        raise CervikitError("there is no photo or video among the inputs, only NRRD or NIfTI files")
    return Found(photos, passed_over)


def find_sequences(paths: Inputs) -> list[Sequence]:
    """One for each file of many frames, and one for each folder's photos or each DICOM study among them."""
    found = search_photos(paths)
    headers = {source: read_header(source.path) for source in found.inputs}
    by_place: dict[Path, list[Input]] = defaultdict(list)
    for source in found.inputs:
        place = source.path if headers[source].many_frames else source.path.parent
        by_place[place].append(source)
    names = _folder_names(list(by_place))
    unread = {base_name(entry.file) for entry in found.passed_over if _is_unread_photo(entry)}

    sequences = []
    taken = {name.casefold() for name in names}
    for name, sources in zip(names, by_place.values(), strict=True):
        if headers[sources[0]].many_frames:
            sequences.append(Sequence(name=name, files=_with_own_stems(sources), multi_frame=True))
            continue
        passed_over = _unread_photos_beside(sources, unread)
        untagged = tuple(source.name for source in sources if headers[source].unreadable)
        for study_name, photos in _by_study(name, sources, headers, taken):
            sequences.append(_photo_sequence(study_name, photos, headers, passed_over, untagged))
    return sorted(sequences, key=lambda sequence: natural_order(sequence.name))


def _folder_names(places: list[Path]) -> list[str]:
    """A name for each place's output folder: its own, with as many of its parents' as tell it from the others."""

    def with_parents(place: Path, parents: int) -> str:
        below_root = place.parts[1:]
        return "/".join(below_root[-1 - parents :]) or "root"

    names = []
    for name in output_stems(unique_names(places, with_parents)):
        if name.casefold() in _RESERVED_NAMES:
            names.append(f"{name}~")
        else:
            names.append(name.lstrip(".") or "~")
    return names


def _by_study(name: str, photos: list[Input], headers: Headers, taken: set[str]) -> Iterator[tuple[str, list[Input]]]:
    """A folder with DICOM stills of several studies or patients gives NAME_study1, NAME_study2 and so on, by time."""
    studies = defaultdict(list)
    for source in _in_order(photos, headers):
        studies[headers[source].study].append(source)
    of_no_study = studies.pop(None, [])
    if len(studies) < 2:
        yield name, photos
        return
    if of_no_study:
        yield name, of_no_study
    for number, stills in enumerate(studies.values(), 1):
        study_name = f"{name}_study{number}"
        while study_name.casefold() in taken:
            study_name += "~"
        yield study_name, stills


def _photo_sequence(
    name: str, photos: list[Input], headers: Headers, passed_over: tuple[str, ...], untagged: tuple[str, ...]
) -> Sequence:
    ordered = _in_order(photos, headers)
    files = _with_own_stems(ordered)
    if not any(headers[source].dicom for source in ordered):
        return Sequence(name=name, files=files, passed_over=passed_over)
    return Sequence(
        name=name,
        files=files,
        dicom_stills=True,
        tagged_times=tuple(headers[source].taken_s for source in ordered),
        unplaced=untagged + passed_over,
    )


def _with_own_stems(sources: list[Input]) -> tuple[Input, ...]:
    """Each sequence has its own output folder, so its stems need to differ only from one another."""
    stems = output_stems([source.path.name for source in sources])
    return tuple(replace(source, stem=stem) for source, stem in zip(sources, stems, strict=True))


def _in_order(photos: list[Input], headers: Headers) -> list[Input]:
    """By name; but DICOM stills, whose names mean nothing, change places among themselves to follow their tags."""
    by_name = sorted(photos, key=lambda source: natural_order(base_name(source.name)))
    stills = [source for source in by_name if headers[source].dicom]
    if all(headers[source].instance_number is not None for source in stills):
        stills.sort(key=lambda source: headers[source].instance_number or 0)
    if all(headers[source].taken_s is not None for source in stills):
        stills.sort(key=lambda source: headers[source].taken_s or 0)
    by_tags = iter(stills)
    return [next(by_tags) if headers[source].dicom else source for source in by_name]


def _is_unread_photo(entry: PassedOver) -> bool:
    return entry.reason != HIDDEN and entry.file.lower().endswith(_UNREAD_PHOTOS)


def _unread_photos_beside(photos: list[Input], unread: set[str]) -> tuple[str, ...]:
    """Those of the `unread` names that belong to these photos' folder. A raw file beside its own JPEG is no loss."""
    if not unread:
        return ()
    first = photos[0]
    # An upload is one folder, whose files are stored under other names. Of an unread one, only the name is kept.
    is_upload = first.path.name != base_name(first.name)
    here = unread if is_upload else unread.intersection(path.name for path in first.path.parent.iterdir())
    stems = {PurePosixPath(source.name).stem.casefold() for source in photos}
    lost = [name for name in here if PurePosixPath(name).stem.casefold() not in stems]
    return tuple(sorted(lost, key=natural_order))
