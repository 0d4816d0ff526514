"""When a DICOM image was taken, its place in its series, and the times of a cine's frames."""

from contextlib import suppress
from datetime import UTC
from itertools import accumulate

import pydicom
from pydicom.valuerep import DT

_DIGITS_TO_THE_MINUTE = len("YYYYMMDDHHMM")
_MOMENT_TAGS = (("AcquisitionDateTime",), ("AcquisitionDate", "AcquisitionTime"), ("ContentDate", "ContentTime"))


def raw_value(dataset: pydicom.Dataset, keyword: str) -> bytes:
    """A text element's bytes. Undecoded, because pydicom logs a value that it finds invalid."""
    element = dataset.get_item(keyword)
    return element.value.strip(b" \0") if element is not None and isinstance(element.value, bytes) else b""


def instance_number(dataset: pydicom.Dataset) -> int | None:
    with suppress(ValueError):
        return int(raw_value(dataset, "InstanceNumber"))
    return None


def taken_s(dataset: pydicom.Dataset) -> float | None:
    """Seconds on the device's clock, from the first of the acquisition's and the content's times that is complete."""
    for keywords in _MOMENT_TAGS:
        parts = [raw_value(dataset, keyword) for keyword in keywords]
        digits = b"".join(parts).replace(b":", b"")  # older devices write 10:30:00
        if not all(parts) or len(digits) < _DIGITS_TO_THE_MINUTE or not digits[:_DIGITS_TO_THE_MINUTE].isdigit():
            continue
        with suppress(ValueError):
            moment = DT(digits.decode())
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None


def frame_times(dataset: pydicom.Dataset, count: int) -> list[float | None]:
    """Seconds since the first frame."""
    intervals = dataset.get("FrameTimeVector") if count > 1 else None
    if intervals and len(intervals) == count:
        return [milliseconds / 1000 for milliseconds in accumulate(map(float, intervals))]
    interval = dataset.get("FrameTime") if count > 1 else None
    return [index * float(interval) / 1000 if interval else None for index in range(count)]
