"""Whether the presentation is vertex: from a yes or no, its name, or the fetal position, such as LOA."""

from itertools import product

from cervikit.labor.reading.values import choice

_SIDES = ("", "left", "right", "direct")
_DIRECTIONS = ("anterior", "posterior", "transverse")


def _positions(*names_of_part: str) -> list[str]:
    """Every position of the part that leads, spelled out and as initials: left occiput anterior, and LOA."""
    positions = []
    for words in product(_SIDES, names_of_part, _DIRECTIONS):
        positions.append(" ".join(words))
        positions.append("".join(word[:1] for word in words))
    return positions


_HEAD_FIRST = ("vertex", "cephalic", "vtx", "cephalic vertex")
_OCCIPUT_POSITIONS = _positions("occiput", "occipito")
_VERTEX = [*_HEAD_FIRST, *_OCCIPUT_POSITIONS, *map(" ".join, product(_HEAD_FIRST, _OCCIPUT_POSITIONS))]
_NOT_VERTEX = [
    *("breech", "frank breech", "complete breech", "incomplete breech", "footling breech"),
    *("transverse", "transverse lie", "oblique", "face", "brow", "compound", "shoulder", "other"),
    *_positions("sacrum", "sacro"),  # a breech
    *_positions("mentum", "mento"),  # a face
]

is_vertex = choice(yes=",".join(_VERTEX), no=",".join(_NOT_VERTEX))
# Under the heading `presentation`, T is a transverse lie as well as true.
is_vertex_presentation = choice(yes=",".join(_VERTEX), no=",".join(_NOT_VERTEX), unclear=("t", "x"))
