"""One agent in the seats of many matches. Whatever goes wrong in a call of it is a `BotError`."""

from collections import Counter
from contextlib import AbstractContextManager, nullcontext
from typing import Self

import numpy as np
from numpy.typing import NDArray

from maumau_env import NUM_ACTIONS, Rules, Skip, action_name

from .agent import Agent, Floats, Histories, Ints, Masks, Probabilities, Uniforms, is_legal
from .backend import Backend, LocalBackend, Query, culprit_of
from .errors import FAILED, ILLEGAL, NOT_MADE, BotError, blame


class Driver:
    """What sits in a `PlayLoop`, wherever the agent runs and whether or not it has memory.

    `rows` are indices of matches, and seats are absolute. `skip` tells which moves the loop makes
    for the agent. Without a `name` there is nobody to blame, so its errors pass unchanged.
    """

    def __init__(
        self,
        agent: Agent | Backend,
        rules: Rules,
        name: str | None = None,
        skip: Skip | None = None,
    ) -> None:
        self.name, self._players = name, rules.num_players
        with self._blame(NOT_MADE):
            self._backend = agent if isinstance(agent, Backend) else LocalBackend(agent)
        self.agent = None if isinstance(agent, Backend) else agent
        self.capabilities, self.provenance = self._backend.capabilities, self._backend.provenance
        self.history = self.capabilities.history
        self.skip: Skip = skip or ("routine" if self.capabilities.plays_routine else "forced")
        self._seated = np.ones((0, self._players), np.bool_)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends the agent's process, if it has one, or keeps it for `reuse_processes`."""
        self._backend.close()

    def counts(self) -> Counter[str]:
        """What the agent has counted in this driver, such as its deferrals."""
        with self._blame():
            return self._backend.counts()

    def seed(self, seed: int) -> None:
        with self._blame():
            self._backend.seed(seed)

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
            self._backend.reset(slots.ravel())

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
            return self._backend.act(query)
        try:
            with blame(self.name):
                actions = self._backend.act(query)
        except BotError as error:
            error.index = culprit_of(self.agent) if self.agent is not None else error.index
            raise
        if check and not (legal := is_legal(actions, masks)).all():
            action = int(actions[index := int(legal.argmin())])
            shown = action_name(action) if 0 <= action < NUM_ACTIONS else action
            raise BotError(self.name, f"{ILLEGAL} {shown} is not allowed there.", index=index)
        return actions

    def probabilities(
        self, observations: Floats, masks: Masks, histories: Histories | None = None
    ) -> Probabilities:
        """The agent's own chance of each action; NaN where it does not say."""
        if not (self.capabilities.has_probabilities and len(masks)):
            return np.full(masks.shape, np.nan)
        with self._blame():
            policy = self._backend.probabilities(Query(observations, masks, histories))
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
                self._backend.watch(slots, relative % self._players, actions[which])

    def _blame(self, verdict: str = FAILED) -> AbstractContextManager[None]:
        return nullcontext() if self.name is None else blame(self.name, verdict)
