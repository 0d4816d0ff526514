"""A plain encoder of lossless JPEG (ITU-T T.81, annex H), for fixtures. No permissive dependency has one."""

import struct

import numpy as np

CATEGORIES = 17  # a difference's category is the number of its bits, 0 to 16
CODE_BITS = 5  # every category's Huffman code is its own number, in this many bits


def lossless_jpeg(pixels, precision, rows_per_restart=0, point_transform=0):
    """Grey (H, W) or colour (H, W, 3), each sample predicted from the one on its left."""
    samples = np.atleast_3d(pixels).astype(int) >> point_transform
    height, width, channels = samples.shape
    components = range(1, channels + 1)

    frame = struct.pack(">BHHB", precision, height, width, channels)
    frame += b"".join(bytes([component, 0x11, 0]) for component in components)
    codes_by_length = [CATEGORIES if length == CODE_BITS else 0 for length in range(1, 17)]
    scan = bytes([channels]) + b"".join(bytes([component, 0]) for component in components)

    content = b"\xff\xd8" + segment(0xC3, frame) + segment(0xC4, bytes([0, *codes_by_length, *range(CATEGORIES)]))
    if rows_per_restart:
        content += segment(0xDD, struct.pack(">H", rows_per_restart * width))
    content += segment(0xDA, scan + bytes([1, 0, point_transform]))
    step = rows_per_restart or height
    for index, top in enumerate(range(0, height, step)):
        if index:
            content += bytes([0xFF, 0xD0 + (index - 1) % 8])
        content += entropy_coded(samples[top : top + step], precision - point_transform)
    return content + b"\xff\xd9"


def segment(marker, content):
    return struct.pack(">BBH", 0xFF, marker, len(content) + 2) + content


def entropy_coded(samples, precision):
    predicted = np.roll(samples, 1, axis=1)
    predicted[1:, 0] = samples[:-1, 0]
    predicted[0, 0] = 1 << (precision - 1)
    differences = (samples - predicted + 32767) % 65536 - 32767
    bits = "".join(map(code, differences.ravel().tolist()))
    bits += "1" * (-len(bits) % 8)
    return int(bits, 2).to_bytes(len(bits) // 8).replace(b"\xff", b"\xff\0")


def code(difference):
    category = abs(difference).bit_length()
    prefix = f"{category:0{CODE_BITS}b}"
    if category in (0, 16):
        return prefix
    stored = difference if difference > 0 else difference + (1 << category) - 1
    return f"{prefix}{stored:0{category}b}"
