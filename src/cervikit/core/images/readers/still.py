"""PNG, JPEG, TIFF, BMP, WebP, GIF, JPEG 2000, PGM and PPM, some of which can hold several frames."""

import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps, TiffImagePlugin

from cervikit.core.errors import CervikitError
from cervikit.core.images.image import aspect_ratio
from cervikit.core.images.readers.frame import Frame
from cervikit.core.limits import MAX_FRAMES, check_limit, check_size

_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "PPM", "WEBP", "JPEG2000")
_WITH_FRAMES = ("TIFF", "PNG", "GIF", "WEBP")  # a JPEG's further pictures are previews
_ON_ITS_SIDE = (5, 6, 7, 8)  # EXIF orientations
_GIF_TRAILER = b"\0;"
_MAX_GIF_PADDING_BYTES = 512  # after the trailer
_MODES_SHOWN_AS_RGB = ("CMYK", "YCbCr", "PA", "HSV", "LAB")
_AMBIGUOUS_ASPECT = (
    "the file says that its pixels are not square, in a form that programs write both ways round; "
    "give the scale for x and for y, as in 0.2x0.15"
)


def read(path: Path) -> Iterator[Frame]:
    with path.open("rb") as file:
        try:
            picture = Image.open(file, formats=_FORMATS)
            yield from _frames(picture, path)
            _check_whole(picture, file)
        except Image.UnidentifiedImageError as error:
            raise CervikitError("the file is damaged, or is not an image in a format that cervikit reads") from error
        except Image.DecompressionBombError as error:
            raise CervikitError("the image is far past the limit on pixels") from error
        except (OSError, EOFError, IndexError, SyntaxError, TypeError, ValueError, struct.error) as error:
            raise CervikitError(f"the image is truncated or damaged ({error})") from error


def as_frame(picture: Image.Image) -> Frame:
    """A Pillow image, upright, with the shape of its pixels and the time at which it was taken."""
    taken_s = _taken_s(picture)
    aspect, doubt = _pixel_aspect(picture)
    upright = ImageOps.exif_transpose(picture)
    palette = None
    if upright.mode == "P":
        upright.apply_transparency()
        palette = np.array(upright.getpalette("RGBA"), np.uint8).reshape(-1, 4)
    elif upright.mode in _MODES_SHOWN_AS_RGB:
        upright = upright.convert("RGB")
    return Frame(np.asarray(upright), palette=palette, taken_s=taken_s, pixel_aspect=aspect, aspect_doubt=doubt)


def _frames(picture: ImageFile.ImageFile, path: Path) -> Iterator[Frame]:
    count = getattr(picture, "n_frames", 1) if picture.format in _WITH_FRAMES else 1
    check_limit(count, MAX_FRAMES, "frames")
    elapsed_ms = 0.0
    for index in range(count):
        picture.seek(index)
        check_size(*picture.size)
        frame = _deep_colour_frame(picture, path, index) if _is_deep_colour(picture) else as_frame(picture)
        duration_ms = picture.info.get("duration") if count > 1 else None
        time_s = elapsed_ms / 1000 if duration_ms else None
        yield replace(frame, index=index, in_sequence=count > 1, time_s=time_s)
        elapsed_ms += duration_ms or 0


def _check_whole(picture: ImageFile.ImageFile, file: BinaryIO) -> None:
    """Pillow takes the frame before a cut for the last one."""
    if isinstance(picture, TiffImagePlugin.TiffImageFile) and picture.tag_v2.next:
        raise EOFError("a page is missing")
    if picture.format == "GIF":
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - _MAX_GIF_PADDING_BYTES, 0))
        if not file.read().rstrip(b"\0\r\n").endswith(_GIF_TRAILER):
            raise EOFError("its end is missing")


def _is_deep_colour(picture: ImageFile.ImageFile) -> bool:
    """Whether it has 16 bits a channel. In a BMP file, the same mark means 16 bits a pixel."""
    if picture.mode != "RGB" or picture.format == "BMP":
        return False
    return any(";16" in str(tile.args) for tile in picture.tile)


def _deep_colour_frame(picture: ImageFile.ImageFile, path: Path, index: int) -> Frame:
    """Pillow keeps only the top 8 bits of colour, which for 10- and 12-bit cameras is next to nothing."""
    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR
    _, pages = cv2.imdecodemulti(np.memmap(path, mode="r"), flags, range=(index, index + 1))
    if not pages:
        raise ValueError("its 16-bit pixels could not be decoded")
    aspect, doubt = _pixel_aspect(picture)
    pixels = cv2.cvtColor(pages[0], cv2.COLOR_BGR2RGB)
    return Frame(pixels, taken_s=_taken_s(picture), pixel_aspect=aspect, aspect_doubt=doubt)


def _pixel_aspect(picture: Image.Image) -> tuple[float, str]:
    """The upright image's pixel width over height, from its resolutions; or 1, and why they can't be trusted."""
    info = picture.info
    # Without a unit, the PNG and JFIF standards mean two densities, but FFmpeg writes the pixel's two sides.
    unitless = info.get("jfif_density") if info.get("jfif_unit") == 0 else info.get("aspect")
    if unitless and aspect_ratio(*unitless) != 1:
        return 1.0, _AMBIGUOUS_ASPECT
    across, down = map(float, info.get("dpi") or info.get("resolution") or (1, 1))
    if picture.getexif().get(ExifTags.Base.Orientation) in _ON_ITS_SIDE:
        return aspect_ratio(across, down), ""
    return aspect_ratio(down, across), ""


def _taken_s(picture: Image.Image) -> float | None:
    """EXIF's time of taking, in seconds on the camera's clock. None if it is absent or malformed."""
    with suppress(KeyError, TypeError, ValueError, AttributeError):
        tags = picture.getexif().get_ifd(ExifTags.IFD.Exif)
        day, time = tags[ExifTags.Base.DateTimeOriginal].strip("\0 ").split()
        # An unknown fraction or offset is written as blanks around the colon.
        fraction = str(tags.get(ExifTags.Base.SubsecTimeOriginal, "")).strip("\0 :") or "0"
        offset = str(tags.get(ExifTags.Base.OffsetTimeOriginal, "")).strip("\0 :") or "Z"
        return datetime.fromisoformat(f"{day.replace(':', '-')}T{time}.{fraction}{offset}").timestamp()
    return None
