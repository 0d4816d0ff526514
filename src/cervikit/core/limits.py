"""How much cervikit takes on. Each limit is checked before the data is decoded."""

from cervikit.core.errors import CervikitError

MAX_PIXELS = 50_000_000
MAX_FRAMES = 100_000
MAX_ROWS = 5_000_000
MAX_CELLS = 50_000_000  # of a spreadsheet or Parquet file, whose empty cells take memory too
MAX_TABLE_BYTES = MAX_INFLATED_BYTES = 512_000_000
MAX_UPLOAD_BYTES = 2_000_000_000


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise CervikitError(f"the image is {width} × {height} pixels; the limit is {MAX_PIXELS // 10**6} megapixels")


def check_limit(found: int, most: int, what: str, place: object = None) -> None:
    if found > most:
        raise CervikitError(f"{f'{place}: ' if place else ''}there are more than {most:,} {what}, which is the limit")
