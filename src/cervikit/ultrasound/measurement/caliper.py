"""The length that cervikit leads with: the one that a sonographer's calipers give, and that `short` is judged on."""

SHORT_MM = 25.0  # this or less is short (SMFM Consult Series 70)
MAX_STRAIGHT_DEVIATION_MM = 5.0  # a canal further than this from its chord is measured in two segments


def rounded_mm(length: float) -> float:
    """To 0.1 mm, unless that would show a cervix which is not short as 25.0."""
    coarse = round(length, 1)
    on_the_same_side = (coarse <= SHORT_MM) == (length <= SHORT_MM)
    return coarse if on_the_same_side else round(length, 2)


def length_text(caliper_mm: float | None, length_px: float | None) -> str:
    """The caliper length or, without a scale, the traced one in pixels."""
    if caliper_mm is not None:
        return f"{float(rounded_mm(caliper_mm))} mm"
    return "–" if length_px is None else f"{length_px:.0f} px"
