"""Training state on disk, without pickle, so that a killed run goes on where it stopped."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save
from torch import nn

from cervikit.core.files import write_atomically


def weights_of(network: nn.Module) -> dict[str, torch.Tensor]:
    return {name: value.detach().cpu().contiguous().clone() for name, value in network.state_dict().items()}


def save_checkpoint(
    path: Path, networks: dict[str, nn.Module], optimiser: torch.optim.Optimizer, progress: dict[str, Any]
) -> None:
    tensors = weights_of(nn.ModuleDict(networks))
    for index, state in optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser.{index}.{name}": value.cpu().contiguous() for name, value in state.items()}
    write_atomically(path, save(tensors, {"progress": json.dumps(progress)}))


def load_checkpoint(path: Path, networks: dict[str, nn.Module], optimiser: torch.optim.Optimizer) -> dict[str, Any]:
    """Restore the networks and optimiser, and return the saved progress: empty where there is no checkpoint."""
    if not path.exists():
        return {}
    tensors = load_file(path)
    state: dict[int, dict[str, torch.Tensor]] = {}
    for key in [key for key in tensors if key.startswith("optimiser.")]:
        _, index, name = key.split(".")
        state.setdefault(int(index), {})[name] = tensors.pop(key)
    nn.ModuleDict(networks).load_state_dict(tensors)
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    for parameter, moments in optimiser.state.items():
        for name, value in moments.items():
            # Files are row-major, and a fused optimiser assumes its moments are laid out like their parameter.
            if value.shape == parameter.shape:
                moments[name] = torch.empty_like(parameter).copy_(value)
    with safe_open(path, "pt") as file:
        return json.loads(file.metadata()["progress"])
