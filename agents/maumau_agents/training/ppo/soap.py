"""SOAP (Vyas et al., 2024): Adam, along the axes on which a matrix's gradients are uncorrelated.

Cards in a hand go together, and so do the units that read them. Adam's own axes ignore that.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

MEAN_PACE, SQUARE_PACE = 0.1, 0.01  # One minus Adam's betas.
REFRESH = 16  # Steps between two choices of the axes.
WARM_UP = 40  # Steps. The first axes rest on few gradients.
LONGEST_SIDE = 1024  # To find the axes of a larger matrix would cost more than they bring.


class Soap(torch.optim.Optimizer):
    def __init__(self, parameters: Iterable[Tensor]) -> None:
        super().__init__(parameters, {"lr": 0.0})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in group["params"]:
            if weight.grad is not None:
                weight.sub_(_change(self.state[weight], weight.grad), alpha=group["lr"])


def _change(state: dict[str, Tensor], gradient: Tensor) -> Tensor:
    if not state:
        state.update(step=torch.zeros(()), mean=0 * gradient, square=0 * gradient)
    step = int(state["step"].add_(1))
    turned = gradient.ndim == 2 and max(gradient.shape) <= LONGEST_SIDE and gradient.itemsize >= 4
    if turned:
        _follow_axes(state, gradient, step)
        gradient = state["left"].T @ gradient @ state["right"]
    mean = state["mean"].lerp_(gradient, max(MEAN_PACE, 1 / step))
    square = state["square"].lerp_(gradient.square(), max(SQUARE_PACE, 1 / step))
    change = mean / square.sqrt().add_(1e-8) * min(1, step / WARM_UP)
    return state["left"] @ change @ state["right"].T if turned else change


def _follow_axes(state: dict[str, Tensor], gradient: Tensor, step: int) -> None:
    for side, rows in ("left", gradient), ("right", gradient.T):
        if step == 1:
            state[side], state[f"{side}_gram"] = _identity(rows), rows @ rows.T
        gram = state[f"{side}_gram"]
        if step % 2:  # Half of the gradients tell enough.
            gram.addmm_(rows, rows.T, beta=1 - 2 * SQUARE_PACE, alpha=2 * SQUARE_PACE)
        if step % REFRESH == 1:
            scaled = (gram / gram.trace()).nan_to_num(0, 0, 0) + 1e-7 * _identity(rows)
            # Not every device has `eigh`, and a checkpoint restores the axes contiguous.
            axes = torch.linalg.eigh(scaled.cpu())[1].contiguous().to(rows.device)
            turn, state[side] = axes.T @ state[side], axes
            for name, factor in ("mean", turn), ("square", turn.square()):
                state[name] = factor @ state[name] if side == "left" else state[name] @ factor.T


def _identity(rows: Tensor) -> Tensor:
    return torch.eye(len(rows), dtype=rows.dtype, device=rows.device)
