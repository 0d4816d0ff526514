"""Set each of the sonographers' readings beside its image's final result."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from cervikit.core.errors import CervikitError
from cervikit.core.models.fingerprints import Seen
from cervikit.core.models.held_out import images_for_summary
from cervikit.core.runs.matching import FileIndex
from cervikit.core.runs.records import MEASURED
from cervikit.ultrasound.evaluation.agreement import COMPARED, NO_SCALE, UNMATCHED, LengthPair
from cervikit.ultrasound.evaluation.readings import Reading
from cervikit.ultrasound.geometry.plausibility import MAX_LENGTH_MM
from cervikit.ultrasound.review.final import Final
from cervikit.ultrasound.visits.summary import Summary

_MAX_READING_MM = MAX_LENGTH_MM + 25  # anything longer was typed in another unit
_MIN_RATIO_OF_CENTIMETRES = 5


def pair_lengths(
    readings: Sequence[Reading], files: Mapping[str, Summary], column: str, seen_in_training: Callable[[Final], Seen]
) -> list[LengthPair]:
    """The readings that match no image, then the images with readings, then those with none.

    `files` are the results by name, and `column` names the length in measurements.csv.
    Raises CervikitError for a reading that is no cervical length.
    """
    index = FileIndex(files)
    pairs = []
    lengths_by_image: dict[Final, list[float]] = defaultdict(list)
    for reading in readings:
        file = index.find(reading.file, reading.place)
        final = None if file is None else _final(files[file], reading.frame)
        if reading.length_mm is None:
            pairs.append(_unmatched(reading.file, "the row gives no length"))
        elif final is None:
            pairs.append(_unmatched(reading.file, "no such image or frame was measured", reading.length_mm))
        elif not 0 <= reading.length_mm <= _MAX_READING_MM:
            raise CervikitError(
                f"{reading.place}: {reading.length_mm:g} mm is not a cervical length; check the column's unit"
            )
        else:
            lengths_by_image[final].append(reading.length_mm)

    for final, lengths_mm in lengths_by_image.items():
        pair = _pair(final.record.file, final, lengths_mm, column)
        if pair.status == COMPARED:
            pair = replace(pair, seen_in_training=seen_in_training(final))
        pairs.append(pair)
    _check_unit(pairs, readings)
    listed = {final.record.file for final in lengths_by_image}
    pairs += [_unmatched(file, "the table has no length for it") for file in files if file not in listed]
    return _marked_in_summary(pairs)


def _check_unit(pairs: Sequence[LengthPair], readings: Sequence[Reading]) -> None:
    """One reading that is far below its measurement is a gross error, but a whole table of them is in centimetres."""
    ratios = [pair.measured_mm / pair.sonographer_mm for pair in pairs if pair.measured_mm and pair.sonographer_mm]
    if len(ratios) > 1 and min(ratios) > _MIN_RATIO_OF_CENTIMETRES:
        raise CervikitError(
            f"{readings[0].place}: every length is about a tenth of the measured one; "
            "if they are centimetres, head the column length_cm"
        )


def _final(summary: Summary, frame: float | None) -> Final | None:
    """That frame's result or, without a frame, the result that stands for the file."""
    if frame is None:
        return summary.shown
    return next((final for final in summary.frames if final.record.frame == frame), None)


def _unmatched(file: str, reason: str, sonographer_mm: float | None = None) -> LengthPair:
    return LengthPair(file=file, status=UNMATCHED, reason=reason, sonographer_mm=sonographer_mm)


def _pair(file: str, final: Final, lengths_mm: list[float], column: str) -> LengthPair:
    sonographer_mm = float(np.mean(lengths_mm))
    pair = LengthPair(
        file=file,
        frame=final.record.frame,
        status=final.status,
        reason=final.reason,
        sonographer_mm=sonographer_mm,
        readings=len(lengths_mm),
        review=final.state,
    )
    measured_mm = getattr(final.measures, column)
    if measured_mm is None and final.status == MEASURED:
        return replace(pair, status=NO_SCALE, reason="the image has no scale, so its length is in pixels")
    if measured_mm is None:
        return pair
    difference_mm = measured_mm - sonographer_mm
    return replace(
        pair,
        status=COMPARED,
        measured_mm=measured_mm,
        difference_mm=difference_mm,
        percent_error=100 * difference_mm / sonographer_mm if sonographer_mm else None,
    )


def _marked_in_summary(pairs: list[LengthPair]) -> list[LengthPair]:
    chosen = images_for_summary(
        ((pair.file, pair.frame), pair.seen_in_training) for pair in pairs if pair.status == COMPARED
    )
    return [
        replace(pair, in_summary=(pair.file, pair.frame) in chosen) if pair.status == COMPARED else pair
        for pair in pairs
    ]
