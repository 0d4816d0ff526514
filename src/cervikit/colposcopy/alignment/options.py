"""How sequences are aligned and timed."""

import os
from dataclasses import dataclass
from pathlib import Path

from cervikit.colposcopy.registration.methods import Method, channels_of
from cervikit.core.arguments import as_flag, as_number, as_whole_number
from cervikit.core.errors import CervikitError

_MAX_VALUE = 1e6


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of `colposcopy align`.

    `reference` is a frame's number, from 0, or a photo's name. `interval` replaces the frames' own times, whereas
    `fallback_interval` is only for frames that have none. `acid_time` counts from the first frame. `fixed_light`
    says that the camera's white balance is locked.
    """

    method: Method = "default"
    reference: int | str | None = None
    fields: bool = False
    every: float | None = None
    interval: float | None = None
    fallback_interval: float | None = None
    baseline: int | None = None
    acid_time: float | None = None
    fixed_light: bool = False

    def __post_init__(self) -> None:
        """Check each value, and keep it as one of Python's own types, which can be stored and hashed."""
        channels_of(self.method)
        for name in ("fields", "fixed_light"):
            self._keep(name, as_flag(getattr(self, name), name))
        for name in ("every", "interval", "fallback_interval", "baseline"):
            if getattr(self, name) is not None:
                convert = as_whole_number if name == "baseline" else as_number
                value = convert(getattr(self, name), f"--{name}")
                if not 0 < value < _MAX_VALUE:
                    raise CervikitError(f"expected --{name} to be above 0, not {value}")
                self._keep(name, value)
        if self.acid_time is not None:
            self._keep("acid_time", as_number(self.acid_time, "--acid-time"))
            if not 0 <= self.acid_time < _MAX_VALUE:
                raise CervikitError(f"expected --acid-time in seconds after the first frame, not {self.acid_time}")
        self._keep("reference", _as_reference(self.reference))

    def _keep(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)


def _as_reference(value: object) -> int | str | None:
    if value is None:
        return None
    if isinstance(value, str | os.PathLike):
        # The options are written to run.json, where no absolute path belongs.
        path = Path(value)
        return f"{path.parent.name}/{path.name}" if path.is_absolute() else os.fspath(value)
    return as_whole_number(value, "--reference")
