"""How much cervikit takes on. Each limit is checked before the data fills the memory."""

from cervikit.core.errors import CervikitError

MAX_PIXELS = 50_000_000  # in a frame
MAX_FRAMES = 100_000  # in a file
MAX_INFLATED_BYTES = 512_000_000  # of a deflated DICOM file or a compressed NRRD file
MAX_ROWS = 5_000_000
MAX_CELLS = 50_000_000  # of a spreadsheet or Parquet file, whose empty cells take memory too
MAX_TABLE_BYTES = 512_000_000
MAX_UPLOAD_BYTES = 2_000_000_000  # a file


def check_size(width: int, height: int) -> None:
    """Raise CervikitError for an image with more than MAX_PIXELS."""
    if width * height > MAX_PIXELS:
        raise CervikitError(f"the image is {width} × {height} pixels; the limit is {MAX_PIXELS // 10**6} megapixels")


def check_limit(found: int, limit: int, what: str, place: object = None) -> None:
    """Raise CervikitError if `found` is past the limit. `what` is a plural, such as "rows", and `place` the file."""
    if found > limit:
        prefix = f"{place}: " if place else ""
        raise CervikitError(f"{prefix}there are more than {limit:,} {what}, which is the limit")
