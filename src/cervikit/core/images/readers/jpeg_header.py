"""The header of a JPEG or JPEG-LS stream (ITU-T T.81, annex B), to check a frame before it is decoded."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

_MARKER_PREFIX = 0xFF
_LOSSLESS_FRAME = 0xC3
_FRAMES = (0xC0, 0xC1, 0xC2, _LOSSLESS_FRAME, 0xF7)  # baseline, extended, progressive, lossless and JPEG-LS
_SCAN = 0xDA


class Segment(NamedTuple):
    marker: int
    content: bytes
    end: int  # the position in the stream just after it


@dataclass(frozen=True)
class JpegHeader:
    is_lossless: bool  # T.81's lossless process, not JPEG-LS
    precision: int  # bits a sample
    shape: tuple[int, int, int]  # rows, columns and components
    segments: tuple[Segment, ...]  # the last one starts the first scan


def read_header(stream: bytes) -> JpegHeader:
    """Raises ValueError, IndexError or struct.error if it is damaged."""
    segments = tuple(_segments(stream))
    (frame,) = (segment for segment in segments if segment.marker in _FRAMES)
    precision, rows, columns, components = struct.unpack_from(">BHHB", frame.content)
    return JpegHeader(frame.marker == _LOSSLESS_FRAME, precision, (rows, columns, components), segments)


def _segments(stream: bytes) -> Iterator[Segment]:
    position = 2  # after the marker that starts the image
    marker = None
    while marker != _SCAN:
        position = stream.index(_MARKER_PREFIX, position)
        while stream[position] == _MARKER_PREFIX:  # it may be repeated, as padding
            position += 1
        marker, length = struct.unpack_from(">BH", stream, position)
        end = position + 1 + length
        yield Segment(marker, stream[position + 3 : end], end)
        position = end
