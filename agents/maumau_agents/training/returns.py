"""Generalised advantage estimation (Schulman et al., 2016), where several seats take turns."""

import numpy as np
from numpy.typing import ArrayLike

from ..players.agent import Floats


def seat_returns(
    rewards: ArrayLike,
    values: ArrayLike,
    seats: ArrayLike,
    ended: ArrayLike,
    gamma: float = 1.0,
    gae_lambda: float = 0.95,
    on_policy: ArrayLike = True,
) -> tuple[Floats, Floats]:
    """Each choice's return and advantage for the seat that made it, from a rollout of `PlayLoop`.

    Args:
        rewards: (steps, games, players), by seat, as each `Outcome` has them.
        values: (steps + 1, games), for the seat to move; the last is that of the position after
            the rollout. A seat's return then runs from one of its own choices to the next, and
            where the rollout ends before that, its latest value stands in. Or (steps + 1, games,
            players), for every seat, counted from the mover.
        seats: (steps + 1, games): who is to move.
        ended: (steps, games): where the step ended an episode.
        gamma: The discount for each step, whoever takes it.
        gae_lambda: From 0, which trusts the next value, to 1, which waits for the rewards.
        on_policy: (steps, games). Where this is false, no credit passes back for the seats that
            `values` has.

    Returns:
        The returns and the advantages, each shaped like `values` without its last step.

    Examples:
        >>> rewards = [[[0, 0]], [[-1, 1]]]  # Seat 0 moves, and then seat 1 wins.
        >>> seats, ended = [[0], [1], [0]], [[False], [True]]
        >>> seat_returns(rewards, [[0.5], [0], [0]], seats, ended)[1].tolist()
        [[-1.5], [1.0]]
    """
    paid, guessed = np.asarray(rewards, np.float32), np.asarray(values, np.float32)
    movers, done = np.asarray(seats), np.asarray(ended, np.bool_)
    if paid.ndim != 3:
        raise ValueError(f"rewards must have shape (steps, games, players), not {paid.shape}.")
    steps, games, players = paid.shape
    for name, array, shape in (
        ("values", guessed, (steps + 1, games, players)[: max(guessed.ndim, 2)]),
        ("seats", movers, (steps + 1, games)),
        ("ended", done, (steps, games)),
    ):
        if array.shape != shape:
            raise ValueError(f"With these rewards, {name} has shape {shape}, not {array.shape}.")

    # From here on by seat, as the rewards are. A value that was not given is NaN.
    counted, columns = np.arange(players), guessed.reshape(steps + 1, games, -1)
    from_mover = np.full((steps + 1, games, players), np.nan, np.float32)
    from_mover[..., : columns.shape[2]] = columns
    places = (counted - movers[..., np.newaxis]) % players
    by_seat, given = np.take_along_axis(from_mover, places, 2), places < columns.shape[2]
    credited = np.broadcast_to(np.asarray(on_policy, np.bool_), done.shape)[..., np.newaxis]
    advantages, target, known = np.zeros_like(paid), np.nan_to_num(by_seat[-1]), given[-1]
    for step in reversed(range(steps)):
        over = done[step, :, np.newaxis]
        target, known = paid[step] + np.where(over, 0, gamma * target), known | over
        advantage = np.where(known & credited[step], target - by_seat[step], 0)
        target = np.where(given[step], by_seat[step] + gae_lambda * advantage, target)
        advantages[step], known = advantage, known | given[step]
    own = np.take_along_axis(advantages, (counted + movers[:-1, :, np.newaxis]) % players, 2)
    own = own[..., : columns.shape[2]].reshape(guessed[:-1].shape)
    return own + guessed[:-1], own
