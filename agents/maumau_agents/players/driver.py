"""One agent in the seats of many matches. Whatever goes wrong in a call of it is a `BotError`."""

from collections import Counter
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from maumau_env import NUM_ACTIONS, Rules, Skip, action_name

from .adapters import as_player
from .agent import Agent, Floats, Histories, Ints, Masks, Probabilities, Uniforms, checked_rows
from .errors import FAILED, ILLEGAL, NOT_MADE, BotError, blame
from .player import Query

COUNTERS = "answers", "deferrals", "replies", "unusable_replies", "fallbacks"  # That agents keep.


class Provenance(NamedTuple):
    """What a trained agent tells of itself, in attributes of these names."""

    weights_sha256: str | None
    unfamiliar_rules: tuple[str, ...]  # The fields that its training had otherwise.


class Driver:
    """What sits in a `PlayLoop`, wherever the agent runs and whether or not it has memory.

    `rows` are indices of matches, and seats are absolute. `skip` tells which moves the loop makes
    for the agent. Without a `name` there is nobody to blame, so its errors pass unchanged.
    """

    def __init__(
        self, agent: Agent, rules: Rules, name: str | None = None, skip: Skip | None = None
    ) -> None:
        self.agent, self.name, self._players = agent, name, rules.num_players
        with self._blame(NOT_MADE):
            self.player = as_player(agent)
            self.capabilities, self._counts_at_first = self.player.capabilities, self._counters()
            digest, fields = (getattr(agent, key, None) for key in Provenance._fields)
        self.provenance = Provenance(
            digest if isinstance(digest, str) else None,
            tuple(map(str, fields)) if isinstance(fields, tuple | list) else (),
        )
        self.history = self.capabilities.history
        self.skip: Skip = skip or ("routine" if self.capabilities.plays_routine else "forced")
        self._seated = np.ones((0, self._players), np.bool_)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends the agent's process, if it has one, or keeps it for `reuse_processes`."""
        self.player.close()

    def counts(self) -> Counter[str]:
        """What the agent has counted in this driver, such as its deferrals."""
        with self._blame():
            return self._counters() - self._counts_at_first

    def _counters(self) -> Counter[str]:
        found = {name: getattr(self.agent, name, 0) for name in COUNTERS}
        return Counter({name: value for name, value in found.items() if type(value) is int})

    def seed(self, seed: int) -> None:
        with self._blame():
            self.player.seed(seed)

    def reset(self, rows: Ints, seated: NDArray[np.bool_] | bool = True) -> None:
        """New matches begin in these rows. A row beyond the known ones renews all the others too.

        `seated`, of shape (len(rows), num_players) or (num_players,), flags the seats that the
        agent plays in them. Only those are told of the steps.
        """
        if not (self.capabilities.remembers and len(rows)):
            return
        if rows.max() >= len(self._seated):
            self._seated = np.ones((rows.max() + 1, self._players), np.bool_)
        self._seated[rows] = seated
        with self._blame():
            slots = rows[:, np.newaxis] * self._players + np.arange(self._players)
            self.player.reset_slots(slots.ravel())

    def act(
        self,
        rows: Ints,
        seats: Ints | int,
        observations: Floats,
        masks: Masks,
        uniforms: Uniforms | None = None,
        histories: Histories | None = None,
        check: bool = True,
    ) -> Ints:
        """A legal action for each row. The arrays are already cut to `rows`, and stay as they are.

        `uniforms`, one a row, replace the generator of `random` and `greedy`, so that each match
        can have chance of its own. Without `check`, illegal actions are the caller's business.
        """
        if not len(rows):
            return np.empty(0, np.int64)
        slots = rows * self._players + seats if self.capabilities.remembers else None
        query = Query(observations, masks, histories, uniforms, slots)
        if self.name is None:
            return self.player.act_on(query)
        try:
            with blame(self.name):
                actions = self.player.act_on(query)
        except BotError as error:
            error.index = self.player.culprit
            raise
        if check and not (legal := _is_legal(actions, masks)).all():
            action = int(actions[index := int(legal.argmin())])
            shown = action_name(action) if 0 <= action < NUM_ACTIONS else action
            raise BotError(self.name, f"{ILLEGAL} {shown} is not allowed there.", index)
        return actions

    def probabilities(
        self, observations: Floats, masks: Masks, histories: Histories | None = None
    ) -> Probabilities:
        """The agent's own chance of each action; NaN where it does not say."""
        if not (self.capabilities.has_probabilities and len(masks)):
            return np.full(masks.shape, np.nan)
        query = Query(*checked_rows(observations, masks), histories)
        with self._blame():
            policy = self.player.probabilities_of(query)
            fits = policy.shape == masks.shape and policy.min() >= 0
            if not (fits and np.allclose((policy * masks).sum(axis=1), 1, atol=1e-3)):
                raise ValueError(
                    f"probabilities must have shape {masks.shape}, none negative, "
                    "and add up to 1 over legal actions"
                )
        return policy

    def watch(self, rows: Ints, movers: Ints, actions: Ints) -> None:
        """Tell the agent's seats of the step just taken in each of these rows.

        Call it after every step, and before `reset` if that step ended the match.
        """
        if not self.capabilities.watches:
            return
        which, seats = self._seated[rows].nonzero()
        if len(which):
            slots, relative = rows[which] * self._players + seats, movers[which] - seats
            with self._blame():
                self.player.watch_slots(slots, relative % self._players, actions[which])

    def _blame(self, verdict: str = FAILED) -> AbstractContextManager[None]:
        return nullcontext() if self.name is None else blame(self.name, verdict)


def _is_legal(actions: Ints, masks: Masks) -> NDArray[np.bool_]:
    known = actions.clip(0, NUM_ACTIONS - 1)
    return np.asarray((known == actions) & (masks[np.arange(len(masks)), known] != 0))
