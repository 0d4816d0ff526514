"""What the colposcopy models share: a folder of ONNX files that is loaded once and is safe to use from many threads."""

import os
from pathlib import Path
from typing import ClassVar, Self

from cervikit.colposcopy.photo import Size
from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.models.folder import BUNDLED, ModelFolder
from cervikit.core.models.onnx_network import OnnxNetwork
from cervikit.core.runs.workers import usable_cores

NETWORK = "network.onnx"
BUNDLED_MODELS = BUNDLED / "colposcopy"
_MAX_THREADS = 4


class Network:
    """A loaded model. `size` is the width and height of the images that it was trained on."""

    TASK: ClassVar[str]
    BUNDLED: ClassVar[Path]

    def __init__(self, path: Path | str | None = None, *, threads: int | None = None) -> None:
        """Load the bundled model, or the one in the folder `path`, to run on so many `threads`.

        Raises CervikitError if the folder holds no intact model for this task.
        """
        if path is not None and not isinstance(path, str | os.PathLike):
            raise CervikitError(f"expected a model for {self.TASK}, or its folder, not {type(path).__name__}")
        self.folder = ModelFolder.open(path, self.TASK, bundled=self.BUNDLED)
        with self.folder.reading_card() as card:
            width, height = card["preprocessing"]["size"]
            self.size: Size = (int(width), int(height))
            self.name = str(card["name"])
        threads = threads or min(usable_cores(), _MAX_THREADS)
        self._networks = {
            name: OnnxNetwork(self.folder.read(name), str(self.folder.path / name), threads)
            for name in self.folder.card["files"]
        }

    @classmethod
    def of(cls, model: Self | Path | str) -> Self:
        """A model that is loaded already, or the one in this folder."""
        return model if isinstance(model, cls) else cls(model)  # type: ignore[arg-type]

    def describe(self) -> dict[str, str]:
        """The model's name and hash, for run.json."""
        return {"name": self.name, "sha256": self.folder.hash}

    def _run(self, image: Array, name: str = NETWORK) -> Array:
        """The first output of one of the model's files, for one input of shape (channels, H, W)."""
        if name not in self._networks:
            raise CervikitError(f"{self.folder.path}: this model has no {name}")
        outputs = self._networks[name](image[None])
        return outputs[0][0]
