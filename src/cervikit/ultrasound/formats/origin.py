"""Where DICOM output takes its patient and study from."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Origin:
    """The measured image's own DICOM file, or an SR that cervikit wrote for it earlier."""

    path: Path
    is_earlier_report: bool = False
