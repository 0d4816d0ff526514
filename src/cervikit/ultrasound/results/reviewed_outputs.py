"""The mask, overlay and geometry of an image that a reviewer corrected or rejected."""

from cervikit.core.images.image import Box, encode_png
from cervikit.ultrasound.formats.outlines import encode_geometry
from cervikit.ultrasound.formats.overlay import draw_on_scan
from cervikit.ultrasound.results.final_results import FinalResults
from cervikit.ultrasound.review.final import MEASURED, Final
from cervikit.ultrasound.review.finding import decode_png


def reviewed_outputs(results: FinalResults, final: Final) -> dict[str, bytes]:
    """By output folder. An image without a length has only an overlay, and a trace that no mask fits has no mask."""
    if not final.review and not final.record.outputs:
        return {}  # a frame of a rejected cine, which never had a picture
    finding = results.finding(final.record)
    size = Box.of(finding.painted).size
    scan_path = results.automatic.path(final.record, "scan-areas")
    scan = decode_png(scan_path.read_bytes(), scan_path) if scan_path else None
    if final.status != MEASURED:
        return {"overlays": encode_png(draw_on_scan(scan, size, None, {}, final.status))}

    lines = finding.lines()
    outputs = {
        "overlays": encode_png(draw_on_scan(scan, size, finding.mask, lines, final.measures)),
        "geometry": encode_geometry(lines, finding.mask, finding.scale, finding.pixel_aspect),
    }
    if finding.mask is not None:
        outputs["masks"] = encode_png(finding.mask)
    return outputs
