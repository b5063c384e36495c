"""Whom a learner meets besides itself: named opponents, and frozen networks."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from maumau_env import CALLER

from ..._util.seeds import derive_seed
from ...players.agent import Ints
from ...players.networks.agent_file import AgentFile
from ...players.networks.policy import PolicyPlayer
from ..settings import TrainSettings
from .model import Arrays

MEMORY = 500  # The matches over which an opponent's win rate is averaged.
LEAST_WEIGHT = 0.05  # Even a beaten opponent is met now and then, so that it stays beaten.


class OpponentPool:
    """A league meets each in proportion to its win rate. Other runs meet all equally often."""

    def __init__(
        self, settings: TrainSettings, named: Sequence[Any], own: AgentFile, seed: int
    ) -> None:
        self._share = settings.pool_share if settings.self_play else 1
        self._league, self._players = settings.league, own.rules.num_players
        self._rng = np.random.default_rng(seed)
        seeds = (derive_seed(seed, slot) for slot in range(settings.pool or 0))
        self._slots = [PolicyPlayer(own, own.rules, each) for each in seeds]
        self.agents, self._named = [*named, *self._slots], len(named)
        self.members: list[AgentFile] = []
        self.win_rates = np.ones(len(self.agents))  # Recent, and over that of an equal player.

    def seating(self, matches: int) -> Ints:
        """An opponent has all seats but one. In a league it has one, as an exploiter would."""
        players, present = self._players, self._named + len(self.members)
        if not present:
            return np.full((matches, players), CALLER)
        weights = self.win_rates[:present] + LEAST_WEIGHT if self._league else np.ones(present)
        opponents = self._rng.choice(present, (matches, 1), p=weights / weights.sum())
        contested = self._rng.random((matches, 1)) < self._share
        one_seat = np.arange(players) == self._rng.integers(players, size=(matches, 1))
        return np.where(contested & (one_seat if self._league else ~one_seat), opponents, CALLER)

    def record(self, seating: Ints, winners: Ints) -> None:
        """These matches have ended."""
        contested = np.flatnonzero(seating.max(axis=1) != CALLER)
        opponents, theirs = seating[contested].max(axis=1), seating[contested] != CALLER
        results = theirs[np.arange(len(opponents)), winners[contested]] / theirs.mean(axis=1)
        matches = np.bincount(opponents, minlength=len(self.agents))
        wins = np.bincount(opponents, results, minlength=len(self.agents))
        self.win_rates = (self.win_rates * MEMORY + wins) / (MEMORY + matches)

    def admit(self, agent: AgentFile) -> None:
        """In a full pool, it takes the place of the member that wins least."""
        full = len(self.members) == len(self._slots)
        slot = int(self.win_rates[self._named :].argmin()) if full else len(self.members)
        self._slots[slot].agent = member = as_opponent(agent)
        self.members[slot : slot + 1] = [member]
        self.win_rates[self._named + slot] = 1

    def admit_when_due(self, latest: Callable[[], AgentFile], progress: float) -> None:
        """Outside a league, past selves join at even intervals, so the pool spans the whole run."""
        if not self._league and len(self.members) < int(progress * (len(self._slots) + 1)):
            self.admit(latest())

    def save(self) -> Arrays:
        files = (member.to_bytes() for member in self.members)
        pool = {f"pool/{slot}": np.frombuffer(file, np.uint8) for slot, file in enumerate(files)}
        return pool | ({"forms": self.win_rates} if self._league else {})

    def restore(self, arrays: Arrays) -> None:
        while (key := f"pool/{len(self.members)}") in arrays:
            self.admit(self._slots[0].agent.read_alike(arrays[key].tobytes(), key))
        self.win_rates = arrays.get("forms", self.win_rates).copy()


def as_opponent(agent: AgentFile) -> AgentFile:
    """Without the critic and the belief, and drawing its moves."""
    policy = {name: layers for name, layers in agent.networks.items() if name == "policy"}
    return replace(agent, networks=policy, sampled=True)
