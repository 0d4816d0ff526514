"""Training state on disk, without pickle, so that a killed run goes on where it stopped."""

import json
from collections import defaultdict
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn

from cervikit.core.files import JsonObject, write_atomically

_OPTIMISER = "optimiser"  # its tensors are stored as optimiser.<parameter's index>.<name>
_PROGRESS = "progress"


def weights_of(network: nn.Module) -> dict[str, Tensor]:
    """A copy of the network's state, as safetensors can save it."""
    return {name: value.detach().cpu().contiguous().clone() for name, value in network.state_dict().items()}


def save_checkpoint(
    path: Path, networks: dict[str, nn.Module], optimiser: torch.optim.Optimizer, progress: JsonObject
) -> None:
    tensors = weights_of(nn.ModuleDict(networks))
    for index, state in optimiser.state_dict()["state"].items():
        for name, value in state.items():
            tensors[f"{_OPTIMISER}.{index}.{name}"] = value.cpu().contiguous()
    write_atomically(path, save(tensors, metadata={_PROGRESS: json.dumps(progress)}))


def load_checkpoint(path: Path, networks: dict[str, nn.Module], optimiser: torch.optim.Optimizer) -> JsonObject:
    """Restore the networks and optimiser, and return the saved progress: empty where there is no checkpoint."""
    if not path.exists():
        return {}
    weights = {}
    optimiser_state: dict[int, dict[str, Tensor]] = defaultdict(dict)
    for key, tensor in load_file(path).items():
        if key.startswith(f"{_OPTIMISER}."):
            _, index, name = key.split(".")
            optimiser_state[int(index)][name] = tensor
        else:
            weights[key] = tensor
    nn.ModuleDict(networks).load_state_dict(weights)
    optimiser.load_state_dict(optimiser.state_dict() | {"state": dict(optimiser_state)})
    _match_memory_layout(optimiser)
    with safe_open(path, "pt") as file:
        return json.loads(file.metadata()[_PROGRESS])


def _match_memory_layout(optimiser: torch.optim.Optimizer) -> None:
    """Files are row-major, but a fused optimiser assumes that its moments are laid out like their parameter."""
    for parameter, moments in optimiser.state.items():
        for name, value in moments.items():
            if value.shape == parameter.shape:
                moments[name] = torch.empty_like(parameter).copy_(value)
