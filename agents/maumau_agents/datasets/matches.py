"""Plays the matches of one shard, and notes how likely each choice was."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maumau_env import Batch, IllegalAction, Record, Rules

from .._util.seeds import derive_seed
from .._util.signals import raise_if_interrupted
from ..play_loop import PlayLoop, history_needed, records_of
from ..players.agent import Floats, Ints, Masks
from ..players.errors import AgentFailed, NamedDriver
from ..players.loading.factory import AgentFactory
from ..players.player import acts_in_place

CHOICE = np.dtype([("row", np.int64), ("probability", np.float32), ("explored", np.bool_)])


@dataclass(frozen=True)
class Match:
    number: int
    record: Record
    choices: NDArray[np.void]  # A `CHOICE` for each move that had an alternative.


def play_matches(
    numbers: range,
    recipes: Sequence[AgentFactory],
    rules: Rules,
    seed: int,
    epsilon: float,
    on_finished: Callable[[int], None],
) -> list[Match]:
    # Neighbouring seeds give unrelated matches, and counting cannot give one seed twice.
    first_seed = derive_seed(seed, "dataset deals")
    seeds = [(first_seed + number) % 2**64 for number in numbers]
    rng = np.random.default_rng(derive_seed(seed, "dataset chance", numbers.start))
    orders = rng.permuted(np.tile(np.arange(len(recipes)), (len(seeds), 1)), axis=1)
    seating = orders[:, np.arange(rules.num_players) % len(recipes)]
    agents = [
        recipe.make(rules, derive_seed(seed, "dataset agent", numbers.start, index))
        for index, recipe in enumerate(recipes)
    ]
    batch = Batch(rules, seeds=seeds, history=history_needed(agents))
    log = [np.empty(0, CHOICE)]
    explorers = [
        _Explorer(agent, recipe.name, batch, epsilon, rng, log)
        for agent, recipe in zip(agents, recipes, strict=True)
    ]
    loop = PlayLoop(batch, explorers, seating, lockstep=True, record=True)
    try:
        while loop.advance():
            raise_if_interrupted()
            on_finished(int(batch.finished.sum()))
    except IllegalAction as error:
        culprit = recipes[seating[error.row, batch.current_players[error.row]].item()]
        raise AgentFailed(culprit.name, f"chose an illegal action. {error}") from None

    choices = np.concatenate(log)
    choices = choices[choices["row"].argsort(kind="stable")]
    by_row = np.split(choices, choices["row"].searchsorted(range(1, len(seeds))))
    return list(map(Match, numbers, records_of(loop, [each.name for each in recipes]), by_row))


class _Explorer(NamedDriver):
    """Replaces a share `epsilon` of its agent's choices with a random legal action."""

    def __init__(
        self,
        agent: Any,
        name: str,
        batch: Batch,
        epsilon: float,
        rng: np.random.Generator,
        log: list[NDArray[np.void]],
    ) -> None:
        self._epsilon, self._rng, self._log = epsilon, rng, log
        # Calls and catches are choices too.
        super().__init__(name, agent, len(batch), batch.rules.num_players, skip="forced")

    def act(self, rows: Ints, seats: Any, seen: Floats, masks: Masks, *more: Any) -> Ints:
        options = masks.sum(axis=1)
        at_random = ((1 + self._rng.random(masks.shape)) * masks).argmax(axis=1)
        explored = self._rng.random(len(rows)) < self._epsilon
        policy = self.guarded(self.probabilities, seen, masks, more[-1])
        if acts_in_place(self.agent) and not np.isnan(policy).any():
            # One of our own, whose `act` would only run its network a second time.
            chosen = (policy / self._rng.exponential(size=policy.shape)).argmax(axis=1)
        else:
            chosen = super().act(rows, seats, seen, masks, *more)
        actions: Ints = np.where(explored, at_random, chosen)
        own = np.take_along_axis(policy, actions.clip(0, policy.shape[1] - 1)[:, None], 1)[:, 0]
        choices = np.empty(len(rows), CHOICE)
        choices["row"], choices["explored"] = rows, explored
        choices["probability"] = (1 - self._epsilon) * own + self._epsilon / options
        self._log.append(choices)
        return actions
