"""Video, with each frame's own time."""

from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np

from cervikit.core.errors import CervikitError
from cervikit.core.images.image import aspect_ratio
from cervikit.core.images.readers.frame import Frame
from cervikit.core.limits import MAX_FRAMES, MAX_PIXELS, check_limit, check_size

# A playlist named like a video would otherwise make FFmpeg open other files, or the network.
_CONTAINERS = {"format_whitelist": "avi,mov,matroska,asf,mpeg,mpegts,mpegvideo,h264,hevc", "protocol_whitelist": "none"}
_TRANSPORT_PACKET_BYTES = (188, 192, 204)


def read(path: Path) -> Iterator[Frame]:
    with path.open("rb") as file:
        yield from read_stream(file)


def read_stream(file: BinaryIO) -> Iterator[Frame]:
    try:
        with av.open(file, "r", container_options=_CONTAINERS) as container:
            if not container.streams.video:
                raise CervikitError("the file has no video in it")
            yield from _frames(container)
    except av.FFmpegError as error:
        raise CervikitError(f"the video is truncated or damaged ({error.strerror})") from error


def _frames(container: av.container.InputContainer) -> Iterator[Frame]:
    stream = container.streams.video[0]
    check_size(stream.width, stream.height)
    check_limit(stream.frames, MAX_FRAMES, "frames")
    stream.codec_context.options = {"err_detect": "explode", "max_pixels": str(MAX_PIXELS)}
    interval = 1 / float(stream.average_rate or 25)
    count, packets, start, end = 0, 0, None, 0.0
    for packet in container.demux():
        if packet.pts is not None and packet.time_base:
            end = max(
                end,
                float(packet.pts * packet.time_base) + (float(packet.time_base * (packet.duration or 0)) or interval),
            )
        if packet.stream.index != stream.index:
            continue
        packets += packet.size > 0
        if packet.is_corrupt:
            raise CervikitError(f"the video is truncated or damaged after frame {count}")
        for picture in stream.decode(packet):
            check_size(picture.width, picture.height)
            check_limit(count + 1, MAX_FRAMES, "frames")
            start = picture.time if start is None else start
            time_s = None if picture.time is None else picture.time - start
            yield _upright(picture, stream, count, time_s)
            count += 1
    if not count or not _is_whole(container, packets, end, interval):
        raise CervikitError(f"the video is truncated: it ends early, after {count} frames")


def _upright(picture: av.VideoFrame, stream: av.VideoStream, index: int, time_s: float | None) -> Frame:
    quarter_turns = round(picture.rotation / 90)
    pixels = np.rot90(picture.to_ndarray(format="rgb24"), quarter_turns)
    stored_aspect = float(stream.sample_aspect_ratio or 1)
    aspect = aspect_ratio(1, stored_aspect) if quarter_turns % 2 else aspect_ratio(stored_aspect, 1)
    return Frame(pixels, index, in_sequence=True, time_s=time_s, pixel_aspect=aspect)


def _is_whole(container: av.container.InputContainer, packets: int, end_s: float, interval_s: float) -> bool:
    """A file cut between two frames decodes without complaint, so compare with what its header promised."""
    stream = container.streams.video[0]
    formats = container.format.name.split(",")
    if "mpegts" in formats:  # it promises nothing, but comes in packets of one size
        return any((container.size or 0) % size == 0 for size in _TRANSPORT_PACKET_BYTES)
    if not stream.frames:
        return end_s + 0.7 * interval_s >= (container.duration or 0) / av.time_base
    if "mov" in formats:  # the header also counts the frames that an edit list trims away, and the index does not
        return packets >= len(stream.index_entries)
    return packets >= stream.frames or ("avi" in formats and end_s / interval_s > stream.frames - 0.5)
