"""What a round pays."""

from .._util.jit import inlined
from .observe import Floats
from .state import NONE, OVER, State

POINTS_SCALE = 150


@inlined
def pay(state: State, by_points: bool, rewards: Floats) -> None:
    """Fill in the rewards, which start at zero, for a round that has just ended."""
    if state.round_winner == NONE:
        return
    total = 0
    for seat in range(state.num_players):
        total += state.round_losses[seat]
        if by_points:
            rewards[seat] = -state.round_losses[seat] / POINTS_SCALE
        elif state.phase == OVER:
            rewards[seat] = -1 / (state.num_players - 1)
    rewards[state.round_winner] = total / POINTS_SCALE if by_points else state.phase == OVER
