"""Whom a learner meets besides itself: named opponents, and a pool of frozen networks."""

from collections.abc import Sequence

import numpy as np

from ..players.agent_file import AgentFile
from ..players.protocol import Agent, Ints
from ..playing import CALLER
from ..seeds import derive_seed
from .learner import Arrays
from .networks import Networks, Sampler
from .settings import TrainSettings


class Rivals:
    def __init__(
        self, settings: TrainSettings, named: Sequence[Agent], own: Networks, seed: int
    ) -> None:
        self._share = settings.pool_share if settings.self_play else 1
        self._own, self._rng = own, np.random.default_rng(seed)
        self._slots = [Sampler(own, derive_seed(seed, slot)) for slot in range(settings.pool)]
        self.agents, self._named = [*named, *self._slots], len(named)
        self.pool: list[AgentFile] = []

    def seating(self, matches: int) -> Ints:
        """A rival has all seats but one, or none."""
        players, present = self._own.rules.num_players, self._named + len(self.pool)
        rivals = self._rng.integers(max(present, 1), size=(matches, 1))
        contested = self._rng.random((matches, 1)) < self._share * bool(present)
        own = np.arange(players) == self._rng.integers(players, size=(matches, 1))
        return np.where(contested & ~own, rivals, CALLER)

    def admit(self, agent: AgentFile) -> None:
        member = AgentFile(agent.rules, agent.fields, {"policy": agent.networks["policy"]}, True)
        self._slots[len(self.pool)].networks = Networks(member, self._own.device)
        self.pool.append(member)

    def save(self) -> Arrays:
        files = (np.frombuffer(member.to_bytes(), np.uint8) for member in self.pool)
        return {f"pool/{slot}": file for slot, file in enumerate(files)}

    def restore(self, arrays: Arrays) -> None:
        while (key := f"pool/{len(self.pool)}") in arrays:
            self.admit(AgentFile.from_bytes(arrays[key].tobytes(), key))
