"""Records as arrays for offline learning. All matches under one set of rules replay together."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..batch import Batch
from ..cards import NUM_ACTIONS
from ..checks import Reward, as_reward
from ..fields import OBSERVATION_SIZE
from ..rules import Rules

if TYPE_CHECKING:
    from .match import Record

MAX_ROWS = 5_000_000


def records_to_arrays(
    records: Iterable["Record"], reward: Reward = "win"
) -> dict[str, NDArray[Any]]:
    """One row per move, match after match, in the order of play.

    `observation` and `mask` are what `seat` saw before it took `action`. `match` is an index into
    `records`, and `done` flags a move that ended its match. `reward` has a column for each seat.
    """
    from .match import Record  # It imports this module.

    matches, reward = list(records), as_reward(reward)
    by_rules: dict[Rules, list[int]] = defaultdict(list)
    for index, record in enumerate(matches):
        if not isinstance(record, Record):
            raise TypeError(f"Each of records must be a Record, not {record!r}.")
        by_rules[record.rules].append(index)
    if not matches:
        raise ValueError("There is no record to make arrays of.")
    lengths = np.array([len(record.moves) for record in matches])
    rows, starts = int(lengths.sum()), lengths.cumsum() - lengths
    if rows > MAX_ROWS:
        raise ValueError(
            f"These records hold {rows:,} moves, and arrays have at most {MAX_ROWS:,} rows. "
            "Take the records a slice at a time."
        )
    arrays: dict[str, NDArray[Any]] = {
        "observation": np.empty((rows, OBSERVATION_SIZE), np.float32),
        "mask": np.empty((rows, NUM_ACTIONS), np.int8),
        "action": np.fromiter(chain.from_iterable(r.moves for r in matches), np.int64, rows),
        "seat": np.empty(rows, np.int64),
        "match": np.arange(len(matches), dtype=np.int64).repeat(lengths),
        "done": np.empty(rows, np.bool_),
        "reward": np.zeros((rows, max(rules.num_players for rules in by_rules)), np.float32),
    }
    for indices in by_rules.values():
        batch = Batch.from_games([matches[index].game(0) for index in indices], reward=reward)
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
