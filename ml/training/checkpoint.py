"""Saves and loads a training run's state, in one safetensors file."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.optim import Optimizer

from ml.errors import BadInput
from ml.files import staged

Parts = Mapping[str, nn.Module | Optimizer]
Notes = TypeVar("Notes")


def save_checkpoint(path: Path, parts: Parts, notes: dict[str, Any]) -> None:
    """Write the modules, optimisers and JSON `notes`. Optimiser settings are omitted: the recipe has them."""
    tensors = {
        f"{part}/{name}": tensor.detach().cpu().contiguous()
        for part, holder in parts.items()
        for name, tensor in _flat_state_dict(holder).items()
    }
    with staged(path.parent) as scratch:
        save_file(tensors, scratch / path.name, {"notes": json.dumps(notes)})


def read_checkpoint_metadata(path: Path, kind: Callable[..., Notes]) -> Notes:
    with safe_open(path, "pt") as file:
        notes = json.loads(file.metadata()["notes"])
    try:
        return kind(**notes)
    except TypeError:
        raise BadInput(f"{path.parent.name}: holds the run of another command. Choose a new folder") from None


def load_checkpoint(path: Path, parts: Parts) -> None:
    saved: dict[str, dict[str, Tensor]] = defaultdict(dict)
    with safe_open(path, "pt") as file:
        for key in file.keys():  # noqa: SIM118 (it is no dict)
            part, name = key.split("/", 1)
            saved[part][name] = file.get_tensor(key).clone()
    for part, holder in parts.items():
        if isinstance(holder, nn.Module):
            holder.load_state_dict(saved[part])
            continue
        state: dict[int, dict[str, Tensor]] = defaultdict(dict)
        for key, tensor in saved[part].items():
            index, name = key.split("/")
            # Fused optimisers pair a moment with its parameter by place in memory, so the layouts must agree.
            parameter = [p for group in holder.param_groups for p in group["params"]][int(index)]
            state[int(index)][name] = parameter.detach().clone().copy_(tensor) if tensor.ndim else tensor
        holder.load_state_dict(holder.state_dict() | {"state": state})


def _flat_state_dict(holder: nn.Module | Optimizer) -> dict[str, Tensor]:
    if isinstance(holder, nn.Module):
        return holder.state_dict()
    return {f"{n}/{name}": value for n, state in holder.state_dict()["state"].items() for name, value in state.items()}
