"""Works round FFmpeg's one fault in lossless JPEG.

Each sample is stored as its difference from a prediction: the Huffman code of the difference's category, which is its
number of bits, and then those bits. Category 16 has the one value 32768, so the standard gives it no bits
(ITU-T T.81, H.1.2.2). FFmpeg reads 16 all the same, and loses its place. A 16-bit image that starts at 0 is enough.
"""

import re

from cervikit.core.images.readers.jpeg_header import JpegHeader

HuffmanTable = dict[int, str]  # each category's code, as text such as "110"

_HUFFMAN_TABLES = 0xC4
_MAX_CODE_BITS = 16
_LARGEST_CATEGORY = 16
_LARGEST_DIFFERENCE_BITS = f"{32768:016b}"
_MIN_AFFECTED_PRECISION = 15  # with fewer bits, no sample is 32768 from its prediction
_MARKER = re.compile(rb"(\xff+[^\0\xff])")
_RESTARTS = range(0xD0, 0xD8)


def adapted_for_ffmpeg(stream: bytes, header: JpegHeader) -> bytes:
    """The stream with the bits that FFmpeg expects after each code of category 16.

    Raises NotImplementedError for deep colour whose components have scans or tables of their own.
    """
    if not header.is_lossless or header.precision < _MIN_AFFECTED_PRECISION:
        return stream
    tables = _tables_of_components(header)
    if len(tables) < header.shape[2]:
        raise NotImplementedError("the components are in separate scans")
    if not any(_LARGEST_CATEGORY in table for table in tables):
        return stream
    if any(table != tables[0] for table in tables):
        raise NotImplementedError("the components have different Huffman tables")

    scan_start = header.segments[-1].end
    pieces = _MARKER.split(stream[scan_start:])
    adapted = [stream[:scan_start]]
    for coded, marker in zip(pieces[::2], pieces[1::2], strict=False):
        adapted += [_with_largest_differences(coded, tables[0]), marker]
        if marker[-1] not in _RESTARTS:
            break
    return b"".join(adapted)


def _tables_of_components(header: JpegHeader) -> list[HuffmanTable]:
    """The Huffman table of each component in the first scan."""
    definitions = b"".join(segment.content for segment in header.segments if segment.marker == _HUFFMAN_TABLES)
    tables = {}
    while definitions:
        # A table is one byte of id, the number of codes of each length, and then their categories.
        start = 1 + _MAX_CODE_BITS
        counts = definitions[1:start]
        end = start + sum(counts)
        tables[definitions[0]] = _huffman_table(counts, definitions[start:end])
        definitions = definitions[end:]
    # A scan is the number of components, and two bytes for each: its id, and its table's id in the upper four bits.
    scan = header.segments[-1].content
    return [tables[scan[2 + 2 * component] >> 4] for component in range(scan[0])]


def _huffman_table(counts: bytes, categories: bytes) -> HuffmanTable:
    """Codes are counted upwards, and gain a 0 at each step in length (T.81, annex C)."""
    codes = []
    code = 0
    for length, count in enumerate(counts, 1):
        codes += [f"{code + step:0{length}b}" for step in range(count)]
        code = (code + count) << 1
    return dict(zip(categories, codes, strict=True))


def _with_largest_differences(coded: bytes, table: HuffmanTable) -> bytes:
    """One run of coded samples, between two markers. A regular expression walks it far faster than a loop."""
    unstuffed = coded.replace(b"\xff\0", b"\xff")
    bits = f"{int.from_bytes(unstuffed):0{8 * len(unstuffed)}b}"
    other_sample = "|".join(f"{code}.{{{size}}}" for size, code in table.items() if size != _LARGEST_CATEGORY)
    up_to_largest = re.compile(f"(?:{other_sample})*+{table[_LARGEST_CATEGORY]}")
    pieces = []
    position = 0
    while match := up_to_largest.match(bits, position):
        pieces += [match[0], _LARGEST_DIFFERENCE_BITS]
        position = match.end()
    bits = "".join(pieces) + bits[position:]
    return int(bits, 2).to_bytes(len(bits) // 8).replace(b"\xff", b"\xff\0")
