"""PNG, JPEG, TIFF and BMP."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import BmpImagePlugin, Image, ImageOps, JpegImagePlugin, PngImagePlugin, TiffImagePlugin

from cervikit.core.errors import CervikitError
from cervikit.core.readers.frame import Frame, check_size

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
            for index in range(count):
                picture.seek(index)
                yield _frame(picture, index, count > 1)
            # Pillow takes a page whose directory was cut off for the last one.
            if isinstance(picture, TiffImagePlugin.TiffImageFile) and picture.tag_v2.next:
                raise EOFError("a page is missing")
        except Image.UnidentifiedImageError as error:
            raise CervikitError("the file is damaged, or is not a PNG, JPEG, TIFF, BMP or DICOM image") from error
        except Image.DecompressionBombError as error:
            raise CervikitError("the image is far past the limit on pixels") from error
        except (OSError, EOFError, SyntaxError, TypeError, ValueError) as error:
            raise CervikitError(f"the image is truncated or damaged ({error})") from error


def _frame(picture: Image.Image, index: int, in_sequence: bool) -> Frame:
    check_size(*picture.size)
    picture = ImageOps.exif_transpose(picture)
    palette = None
    if picture.mode == "P":
        picture.apply_transparency()
        palette = np.array(picture.getpalette("RGBA"), np.uint8).reshape(-1, 4)
    elif picture.mode in ("CMYK", "YCbCr", "PA"):
        picture = picture.convert("RGB")
    return Frame(np.asarray(picture), index, in_sequence, palette=palette)
