"""What a learner is, and the torch helpers that both of ours use."""

from collections.abc import Iterable, Mapping
from typing import Any, Protocol, TypeAlias

import torch
from numpy.typing import NDArray
from torch import nn

from ..players.networks.agent_file import AgentFile, Layers

Arrays: TypeAlias = dict[str, NDArray[Any]]
Figures: TypeAlias = Mapping[str, float]


class Diverged(ValueError):
    """The weights overflowed, or the logits grew so large that a mask no longer rules one out."""

    def __str__(self) -> str:
        return (
            "Training diverged: the network's numbers overflowed. The last checkpoint, if any, is "
            "kept. Try a new run with a lower --learning-rate."
        )


class Learner(Protocol):
    def improve(self, progress: float) -> tuple[int, Figures]:
        """One rollout and one update. Returns the steps taken, and figures for the logs."""

    def agent_file(self) -> AgentFile: ...

    def save(self) -> Arrays: ...

    def restore(self, arrays: Arrays) -> None: ...


def as_device(name: str) -> torch.device:
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).cpu()
    except Exception as error:  # torch raises a different class for each kind of device.
        raise ValueError(f"torch cannot use the device {name!r}: {error}") from None
    return device


def export_layers(modules: Iterable[nn.Module]) -> Layers:
    linears = [module for module in modules if isinstance(module, nn.Linear)]
    return [(_array(layer.weight), _array(layer.bias)) for layer in linears]


def save_torch(model: nn.Module, optimiser: torch.optim.Optimizer) -> Arrays:
    arrays = {f"model/{name}": _array(tensor) for name, tensor in model.state_dict().items()}
    for index, moments in optimiser.state_dict()["state"].items():
        arrays |= {f"optimiser/{index}/{name}": _array(value) for name, value in moments.items()}
    return arrays


def restore_torch(model: nn.Module, optimiser: torch.optim.Optimizer, arrays: Arrays) -> None:
    weights, state = {}, dict[int, dict[str, torch.Tensor]]()
    for key, array in arrays.items():
        match key.split("/"):
            case "model", name:
                weights[name] = torch.tensor(array)
            case "optimiser", index, name:
                state.setdefault(int(index), {})[name] = torch.tensor(array)
    try:
        model.load_state_dict(weights)
    except RuntimeError:
        raise ValueError("The checkpoint's networks do not fit the run's settings.") from None
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})


def _array(tensor: torch.Tensor) -> NDArray[Any]:
    return tensor.detach().cpu().numpy().copy()
