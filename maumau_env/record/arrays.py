"""Matches as arrays for offline learning. All those under one set of rules replay together."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._util.checks import Reward
from ..batch import Batch
from ..cards import NUM_ACTIONS
from ..game import Game
from ..observation import OBSERVATION_SIZE
from ..rules import Rules

MAX_ROWS = 5_000_000


def replay_to_arrays(
    deals: Iterable[Game], moves: Sequence[Sequence[int]], reward: Reward
) -> dict[str, NDArray[Any]]:
    """The rows of `records_to_arrays`, from each match's deal and its moves."""
    lengths = np.array([len(actions) for actions in moves])
    rows, starts = int(lengths.sum()), lengths.cumsum() - lengths
    if rows > MAX_ROWS:
        raise ValueError(
            f"These records hold {rows:,} moves, and arrays have at most {MAX_ROWS:,} rows. "
            "Take the records a slice at a time."
        )
    games = list(deals)
    by_rules: dict[Rules, list[int]] = defaultdict(list)
    for index, game in enumerate(games):
        by_rules[game.rules].append(index)
    arrays: dict[str, NDArray[Any]] = {
        "observation": np.empty((rows, OBSERVATION_SIZE), np.float32),
        "mask": np.empty((rows, NUM_ACTIONS), np.int8),
        "action": np.fromiter(chain.from_iterable(moves), np.int64, rows),
        "seat": np.empty(rows, np.int64),
        "match": np.arange(len(games), dtype=np.int64).repeat(lengths),
        "done": np.empty(rows, np.bool_),
        "reward": np.zeros((rows, max(rules.num_players for rules in by_rules)), np.float32),
    }
    for indices in by_rules.values():
        batch = Batch.from_games([games[index] for index in indices], reward=reward)
        _replay(batch, starts[indices], lengths[indices], arrays)
    return arrays


def _replay(
    batch: Batch,
    starts: NDArray[np.int64],
    lengths: NDArray[np.int64],
    arrays: dict[str, NDArray[Any]],
) -> None:
    """Fill each game's rows from its `start` on, with the actions that stand there."""
    for step in range(lengths.max()):
        if not (going := lengths > step).all():
            batch, starts, lengths = batch.select(going.nonzero()[0]), starts[going], lengths[going]
        rows = starts + step
        arrays["observation"][rows] = batch.observations
        arrays["mask"][rows] = batch.action_masks
        arrays["seat"][rows] = batch.current_players
        rewards, arrays["done"][rows] = batch.step(arrays["action"][rows])
        arrays["reward"][rows, : rewards.shape[1]] = rewards
