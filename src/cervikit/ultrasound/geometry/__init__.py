"""The canal, its ora and the cervix's shape: masks in, millimetres out.

A mask goes through these modules in turn:

    islands       small stray pieces are removed
    anatomy       the mask is laid out in millimetres
    chords        the passage between the lips becomes a row of widths
    canal         its closed part is traced, between the ends that `ora` finds and in the order that `direction` gives
    shape         `thickness`, `funnel`, `lower_segment` and `closed_area` are measured around the trace
    plausibility  what no cervix could be is refused

`paper_trace` is the published alternative to `chords` and `canal`.
"""
