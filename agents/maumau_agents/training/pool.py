"""Frozen past selves, as opponents in self-play."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..players.agent_file import AgentFile
from ..players.network import NetworkPlayer
from ..players.protocol import Floats, Ints, Masks
from .learner import Arrays


class Pool:
    """An agent that plays as one of its members, drawn anew for each rollout."""

    def __init__(self, size: int, first: AgentFile, seed: int) -> None:
        self._size, self._generator = size, np.random.default_rng(seed)
        self.members: list[AgentFile] = []
        self._player = NetworkPlayer(_as_member(first), first.rules, seed)

    def refresh(self, progress: float, current: Callable[[], AgentFile]) -> None:
        """Members join at even intervals, so the pool spans the whole run."""
        if len(self.members) < int(progress * (self._size + 1)):
            self.members.append(_as_member(current()))
        if self.members:
            self._player.agent = self.members[self._generator.integers(len(self.members))]

    def act(self, observations: Floats, action_masks: Masks) -> Ints:
        return self._player.act(observations, action_masks)

    def save(self) -> Arrays:
        return {
            f"pool/{index}": np.frombuffer(member.to_bytes(), np.uint8)
            for index, member in enumerate(self.members)
        }

    def restore(self, arrays: Arrays) -> None:
        keys = [f"pool/{index}" for index in range(self._size) if f"pool/{index}" in arrays]
        self.members = [AgentFile.from_bytes(arrays[key].tobytes(), key) for key in keys]


def _as_member(agent: AgentFile) -> AgentFile:
    return replace(agent, networks={"policy": agent.networks["policy"]}, sampled=True)
