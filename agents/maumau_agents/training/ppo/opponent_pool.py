"""Whom a learner meets besides itself: named opponents, and a pool of frozen networks."""

from collections.abc import Sequence

import numpy as np

from maumau_env import CALLER

from ..._util.seeds import derive_seed
from ...players.agent import Agent, Ints
from ...players.networks.agent_file import AgentFile
from ...players.networks.custom.player import player_of
from ..learner import Arrays
from ..settings import TrainSettings
from .model import policy_of

MEMORY = 500  # The matches of a rival over which its form is averaged.
LEAST_FORM = 0.05  # Even a beaten rival is met now and then, so that it stays beaten.


class Rivals:
    """A league meets each in proportion to its form. Other runs meet all equally often."""

    def __init__(
        self, settings: TrainSettings, named: Sequence[Agent], own: AgentFile, seed: int
    ) -> None:
        self._share, self._league = (
            settings.pool_share if settings.self_play else 1,
            settings.league,
        )
        self._players, self._rng = own.rules.num_players, np.random.default_rng(seed)
        seeds = (derive_seed(seed, slot) for slot in range(settings.pool))
        self._slots = [player_of(own, own.rules, each) for each in seeds]
        self.agents, self._named = [*named, *self._slots], len(named)
        self.pool: list[AgentFile] = []
        self.forms = np.ones(len(self.agents))  # Recent wins, over those of an equal player.

    def seating(self, matches: int) -> Ints:
        """A rival has all seats but one. In a league it has one, as an attacker would."""
        players, present = self._players, self._named + len(self.pool)
        if not present:
            return np.full((matches, players), CALLER)
        weights = self.forms[:present] + LEAST_FORM if self._league else np.ones(present)
        rivals = self._rng.choice(present, (matches, 1), p=weights / weights.sum())
        contested = self._rng.random((matches, 1)) < self._share
        alone = np.arange(players) == self._rng.integers(players, size=(matches, 1))
        return np.where(contested & (alone == self._league), rivals, CALLER)

    def note(self, seating: Ints, winners: Ints) -> None:
        """These matches have ended."""
        contested = np.flatnonzero(seating.max(axis=1) != CALLER)
        rivals, theirs = seating[contested].max(axis=1), seating[contested] != CALLER
        results = theirs[np.arange(len(rivals)), winners[contested]] / theirs.mean(axis=1)
        matches = np.bincount(rivals, minlength=len(self.forms))
        wins = np.bincount(rivals, results, minlength=len(self.forms))
        self.forms = (self.forms * MEMORY + wins) / (MEMORY + matches)

    def admit(self, agent: AgentFile) -> None:
        """In a full pool, it takes the place of the member in the worst form."""
        full = len(self.pool) == len(self._slots)
        slot = int(self.forms[self._named :].argmin()) if full else len(self.pool)
        self._slots[slot].agent = member = policy_of(agent)
        self.pool[slot : slot + 1], self.forms[self._named + slot] = [member], 1

    def save(self) -> Arrays:
        files = (member.to_bytes() for member in self.pool)
        pool = {f"pool/{slot}": np.frombuffer(file, np.uint8) for slot, file in enumerate(files)}
        return pool | ({"forms": self.forms} if self._league else {})

    def restore(self, arrays: Arrays) -> None:
        while (key := f"pool/{len(self.pool)}") in arrays:
            self.admit(self._slots[0].agent.read_alike(arrays[key].tobytes(), key))
        self.forms = arrays.get("forms", self.forms).copy()
