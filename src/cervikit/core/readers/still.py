"""PNG, JPEG, TIFF and BMP."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import cv2
import numpy as np
from PIL import BmpImagePlugin, ExifTags, Image, ImageFile, ImageOps, JpegImagePlugin, PngImagePlugin, TiffImagePlugin

from cervikit.core.errors import CervikitError
from cervikit.core.limits import MOST_FRAMES, check_limit, check_size
from cervikit.core.readers.frame import Frame

_FORMATS = (
    PngImagePlugin.PngImageFile.format,
    JpegImagePlugin.JpegImageFile.format,
    TiffImagePlugin.TiffImageFile.format,
    BmpImagePlugin.BmpImageFile.format,
)


def read(path: Path) -> Iterator[Frame]:
    with path.open("rb") as file:
        try:
            picture = Image.open(file, formats=_FORMATS)
            # A JPEG's further pictures are previews.
            count = getattr(picture, "n_frames", 1) if picture.format in ("TIFF", "PNG") else 1
            check_limit(count, MOST_FRAMES, "frames")
            for index in range(count):
                picture.seek(index)
                yield _frame(picture, path, index, count > 1)
            # Pillow takes a page whose directory was cut off for the last one.
            if isinstance(picture, TiffImagePlugin.TiffImageFile) and picture.tag_v2.next:
                raise EOFError("a page is missing")
        except Image.UnidentifiedImageError as error:
            raise CervikitError("the file is damaged, or is not a PNG, JPEG, TIFF, BMP or DICOM image") from error
        except Image.DecompressionBombError as error:
            raise CervikitError("the image is far past the limit on pixels") from error
        except (OSError, EOFError, SyntaxError, TypeError, ValueError) as error:
            raise CervikitError(f"the image is truncated or damaged ({error})") from error


def _frame(picture: ImageFile.ImageFile, path: Path, index: int, in_sequence: bool) -> Frame:
    check_size(*picture.size)
    deep = picture.mode == "RGB" and any(";16" in str(tile.args) for tile in picture.tile) and picture.format != "BMP"
    taken_s = _taken_s(picture)
    if deep:  # Pillow keeps only the top 8 bits of colour, which for 10- and 12-bit cameras is next to nothing
        flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR
        pages = cv2.imdecodemulti(np.memmap(path, mode="r"), flags, range=(index, index + 1))[1]
        if not pages:
            raise ValueError("its 16-bit pixels could not be decoded")
        return Frame(cv2.cvtColor(pages[0], cv2.COLOR_BGR2RGB), index, in_sequence, taken_s=taken_s)
    return _converted(ImageOps.exif_transpose(picture), index, in_sequence, taken_s)


def _taken_s(picture: Image.Image) -> float | None:
    with suppress(KeyError, TypeError, ValueError, AttributeError):
        tags = picture.getexif().get_ifd(ExifTags.IFD.Exif)
        day, time = tags[ExifTags.Base.DateTimeOriginal].strip("\0 ").split()
        fraction, offset = (
            str(tags.get(tag, "")).strip("\0 :")
            for tag in (ExifTags.Base.SubsecTimeOriginal, ExifTags.Base.OffsetTimeOriginal)
        )
        return datetime.fromisoformat(f"{day.replace(':', '-')}T{time}.{fraction or 0}{offset or 'Z'}").timestamp()
    return None


def _converted(picture: Image.Image, index: int, in_sequence: bool, taken_s: float | None) -> Frame:
    palette = None
    if picture.mode == "P":
        picture.apply_transparency()
        palette = np.array(picture.getpalette("RGBA"), np.uint8).reshape(-1, 4)
    elif picture.mode in ("CMYK", "YCbCr", "PA"):
        picture = picture.convert("RGB")
    return Frame(np.asarray(picture), index, in_sequence, palette=palette, taken_s=taken_s)
