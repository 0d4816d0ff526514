"""Video, with each frame's own time."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from cervikit.core.errors import CervikitError
from cervikit.core.limits import MOST_FRAMES, MOST_PIXELS, check_limit, check_size
from cervikit.core.readers.frame import Frame

# A playlist named like a video would otherwise make FFmpeg open other files, or the network.
_CONTAINERS = {"format_whitelist": "avi,mov,matroska,asf,mpeg,mpegts,mpegvideo", "protocol_whitelist": "none"}


def read(path: Path) -> Iterator[Frame]:
    try:
        with path.open("rb") as file, av.open(file, "r", container_options=_CONTAINERS) as container:
            if not container.streams.video:
                raise CervikitError("the file has no video in it")
            yield from _frames(container)
    except av.FFmpegError as error:
        raise CervikitError(f"the video is truncated or damaged ({error.strerror})") from error


def _frames(container: av.container.InputContainer) -> Iterator[Frame]:
    stream = container.streams.video[0]
    check_size(stream.width, stream.height)
    check_limit(stream.frames, MOST_FRAMES, "frames")
    stream.codec_context.options = {"err_detect": "explode", "max_pixels": str(MOST_PIXELS)}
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
            check_limit(count + 1, MOST_FRAMES, "frames")
            start = picture.time if start is None else start
            pixels = np.rot90(picture.to_ndarray(format="rgb24"), round(picture.rotation / 90))
            yield Frame(pixels, count, True, None if picture.time is None else picture.time - start)
            count += 1
    # A file cut between two frames decodes without complaint, so compare with what its header promised.
    if stream.frames:
        whole = packets >= stream.frames or (container.format.name == "avi" and end / interval > stream.frames - 0.5)
    else:
        whole = end + 0.7 * interval >= (container.duration or 0) / av.time_base
    if not count or not whole:
        raise CervikitError(f"the video is truncated: it ends early, after {count} frames")
