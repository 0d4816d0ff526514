"""What a record of `measure` says about its image and its outputs."""

from cervikit.core.files import hash_json
from cervikit.core.images.image import Scale
from cervikit.core.runs.records import Record


def result_identity(record: Record) -> str:
    """Equal for two records only if their automatic outputs are."""
    return hash_json([record.key, record.content_hash, record.options_hash, record.model_hash])[:24]


def record_scale(record: Record) -> Scale | None:
    values = record.values
    if not values.get("mm_per_pixel_x"):
        return None
    return Scale(values["mm_per_pixel_x"], values["mm_per_pixel_y"], values["scale_source"])


def output_name(record: Record) -> str:
    """The stem of the record's output files. One that has none goes by its key."""
    overlay = record.outputs.get("overlays")
    return overlay.removeprefix("overlays/").removesuffix(".png") if overlay else record.key


def record_aspect(record: Record) -> float:
    """A pixel's width over its height."""
    scale = record_scale(record)
    return scale.aspect if scale else record.values.get("pixel_aspect", 1.0)
