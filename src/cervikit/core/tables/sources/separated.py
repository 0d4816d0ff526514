"""Text whose cells are separated by commas, semicolons, tabs or bars."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from cervikit.core.errors import CervikitError
from cervikit.core.limits import MAX_ROWS, check_limit
from cervikit.core.tables.sources.grid import Grid, Rows

if TYPE_CHECKING:
    from _csv import Reader

_SEPARATORS = ",;\t|"
_ENCODINGS = ("utf-8", "cp1252")  # tried in this order, unless a byte order mark names another
# The start of the text from which its separator is judged.
_SAMPLE_CHARACTERS = 65_536
_SAMPLE_ROWS = 50


class _Content(Enum):
    """The kind of text in a cell, which stays much the same down a column."""

    NUMBER = auto()  # or a date or time
    CODE = auto()  # letters with digits, as in an id
    WORDS = auto()


def grids(path: Path) -> Iterator[Grid]:
    """The text cut at each separator in turn. The caller takes the one in which it finds its header."""
    text = _decoded(path.read_bytes())
    check_limit(max(text.count("\n"), text.count("\r")), MAX_ROWS, "rows", path)
    for separator in _SEPARATORS:
        yield Grid(_rows(path, text, separator))


def _decoded(content: bytes) -> str:
    from bs4 import UnicodeDammit

    if not content:
        return ""
    return UnicodeDammit(content, user_encodings=_ENCODINGS).unicode_markup or ""


def _lines(text: str) -> Iterator[str]:
    return io.StringIO(text, newline=None)


def _reader(lines: Iterable[str], separator: str, *, strict: bool = False) -> "Reader":
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _rows(path: Path, text: str, separator: str) -> Rows:
    try:
        # Cut at a separator that is not its own, a sound table seems to have stray quotes.
        if '"' in text and separator == _likeliest_separator(text):
            yield from _rows_with_closed_quotes(path, text, separator)
        else:
            yield from _reader(_lines(text), separator)
    except csv.Error as error:
        raise CervikitError(f"{path}: the table could not be read: {error}") from error


def _likeliest_separator(text: str) -> str:
    """The one that cuts the most rows into the same number of cells; of two such, the one that gives more cells."""

    def regularity(separator: str) -> tuple[float, int]:
        rows = islice(_reader(_lines(text[:_SAMPLE_CHARACTERS]), separator), _SAMPLE_ROWS)
        widths = [len(cells) for cells in rows if cells]
        counts = Counter(width for width in widths if width > 1)
        if not counts:
            return 0.0, 0
        width, count = counts.most_common(1)[0]
        return count / len(widths), width

    return max(_SEPARATORS, key=regularity)


def _rows_with_closed_quotes(path: Path, text: str, separator: str) -> Rows:
    """A quote that opens a cell and is not closed takes in the rows below it, up to the next quote in the file."""
    # With an empty line at the end, a quote that is left open in the last row also runs over a line break.
    lines = [*_lines(text), ""]
    reader = _reader(lines, separator)
    first_line = 0
    number = 1
    try:
        for cells in reader:
            if reader.line_num > first_line + 1:
                own_lines = lines[first_line : reader.line_num]
                if not _is_well_quoted(own_lines, separator) or _holds_several_rows(own_lines, cells, separator):
                    raise _unclosed_quote(path, number)
            yield cells
            first_line = reader.line_num
            number += 1
    except csv.Error as error:
        if reader.line_num > first_line + 1:  # the cell outgrew the csv module's limit
            raise _unclosed_quote(path, number) from error
        raise


def _unclosed_quote(path: Path, number: int) -> CervikitError:
    return CervikitError(
        f'{path}, row {number}: a cell starts with a quote (") that it does not close, so the rows below it would be '
        "read as part of that cell; close the quote or remove it"
    )


def _is_well_quoted(lines: Sequence[str], separator: str) -> bool:
    """Whether each quoted cell ends in a quote, with nothing but spaces after it."""
    unpadded = [re.sub('" +', '"', line) for line in lines]
    try:
        list(_reader(unpadded, separator, strict=True))
    except csv.Error:
        return False
    return True


def _holds_several_rows(lines: Sequence[str], cells: Sequence[str], separator: str) -> bool:
    """Whether the lines of one row are each a row, joined by two stray quotes that happen to make a pair.

    Of a true cell with several lines, at most one line has the row's other cells on it.
    """
    position = next(position for position, cell in enumerate(cells) if "\n" in cell)
    before = cells[:position]
    after = cells[position + 1 :]
    rows = [line for line in lines if _is_like_row(line.split(separator), before, after)]
    return len(rows) > 1


def _is_like_row(parts: Sequence[str], before: Sequence[str], after: Sequence[str]) -> bool:
    """Whether a line's parts start like the cells `before`, and end like those `after`, with digits to show for it."""
    if len(parts) <= len(before) + len(after):
        return False
    outer_parts = [*parts[: len(before)], *parts[len(parts) - len(after) :]]
    has_digits = False
    for part, cell in zip(outer_parts, [*before, *after], strict=True):
        if not part.strip() or not cell.strip():
            continue
        if _content(part) is not _content(cell):
            return False
        has_digits = has_digits or _content(cell) is not _Content.WORDS
    return has_digits


def _content(cell: str) -> _Content:
    if re.match(r'[\s"+-]*\d', cell):
        return _Content.NUMBER
    return _Content.CODE if re.search(r"\d", cell) else _Content.WORDS
