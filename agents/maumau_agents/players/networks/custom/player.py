"""A user's network as a player."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from maumau_env import Rules

from ...agent import Ints, Probabilities, checked_rows
from ...player import one_hot
from ...routine import CHOICE, routine_actions
from ..agent_file import AgentFile
from ..encoding import REAL_ACTIONS
from ..policy import NetworkPlayer, PolicyPlayer
from .stored import OwnAgentFile


class OwnPlayer(NetworkPlayer):
    agent: OwnAgentFile

    @property
    def history(self) -> int:
        return self.agent.policy.history

    def use_rules(self, rules: Rules) -> None:
        self.rules = rules

    def act(
        self, observations: ArrayLike, action_masks: ArrayLike, histories: ArrayLike | None = None
    ) -> Ints:
        logits = self._logits(observations, action_masks, histories)
        if self.agent.sampled:
            logits += self._rng.gumbel(size=logits.shape)
        return np.asarray(logits.argmax(axis=1))

    def probabilities(
        self, observations: ArrayLike, action_masks: ArrayLike, histories: ArrayLike | None = None
    ) -> Probabilities:
        if not self.agent.sampled:
            return one_hot(self.act(observations, action_masks, histories))
        logits = self._logits(observations, action_masks, histories)
        weights = np.exp(logits - logits.max(axis=1, keepdims=True))
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def _logits(
        self, observations: ArrayLike, action_masks: ArrayLike, histories: ArrayLike | None
    ) -> Probabilities:
        """By real action. Where the move is made by rule, all others have minus infinity."""
        seen, masks = checked_rows(observations, action_masks)
        shape = len(seen), self.history
        events = np.asarray(histories) if self.history else np.empty(shape, np.int16)
        if events.shape != shape:
            found = "None" if histories is None else events.shape
            raise ValueError(f"histories must have shape {shape}, not {found}.")
        actions, logits = routine_actions(masks), np.full(masks.shape, -np.inf)
        routine, rows = np.flatnonzero(actions != CHOICE), np.flatnonzero(actions == CHOICE)
        logits[routine, actions[routine]] = 0
        if len(rows):
            inputs, orders = self.agent.whole_encoding.rows(seen[rows], masks[rows], events[rows])
            logits[rows[:, np.newaxis], REAL_ACTIONS[orders]] = self.agent.policy.answer(inputs)
        return logits


def load_network(folder: str | os.PathLike[str]) -> OwnPlayer:
    """The agent of a run that trained a user's network. Playing it runs the code in that folder."""
    agent = OwnAgentFile.in_folder(Path(folder))
    return OwnPlayer(agent, agent.rules, 0)


def player_of(agent: AgentFile, rules: Rules, seed: int) -> NetworkPlayer:
    return (OwnPlayer if isinstance(agent, OwnAgentFile) else PolicyPlayer)(agent, rules, seed)
