"""How sequences are aligned and timed."""

from dataclasses import dataclass

from cervikit.colposcopy.methods import Method, channels_of
from cervikit.core.errors import CervikitError


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of `colposcopy align`. `reference` is a frame's number, from 0, or a photo's name."""

    method: Method = "default"
    reference: int | str | None = None
    fields: bool = False
    every: float | None = None
    interval: float | None = None
    baseline: int | None = None
    acid_time: float | None = None

    def __post_init__(self) -> None:
        channels_of(self.method)
        for name in ("every", "interval", "baseline"):
            if (value := getattr(self, name)) is not None and not 0 < value < 1e6:
                raise CervikitError(f"expected --{name} to be above 0, not {value}")
        if self.acid_time is not None and not 0 <= self.acid_time < 1e6:
            raise CervikitError(f"expected --acid-time in seconds after the first frame, not {self.acid_time}")
