"""The JSON file that describes a labelled set, in nnU-Net's layout or COCO's."""

import json
from pathlib import Path

from cervikit.core.errors import CervikitError
from cervikit.core.files import JsonObject


def read_description(path: Path, *required: str) -> JsonObject:
    """Raises CervikitError unless the file is a JSON object with the `required` entries."""
    complaint = f"{path}: expected JSON with the entries {', '.join(required)}"
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise CervikitError(complaint) from error
    if not isinstance(content, dict) or not all(key in content for key in required):
        raise CervikitError(complaint)
    return content
