"""A trained network as a player. NumPy alone runs our perceptrons; a custom network needs torch."""

import hashlib
import os
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from maumau_env import Rules, compiled

from ..._util.extras import require_extra
from ..agent import Floats, Ints, Probabilities, Uniforms
from ..player import CHOICE, Capabilities, Player, Query, one_hot, routine_actions
from .agent_file import AgentFile
from .custom import WEIGHTS_FILE
from .encoding import NUM_CHOICES, REAL_ACTIONS


class Policy(Protocol):
    """A network that rates the choices of a position."""

    history: int  # The number of events that it reads.

    def logits(self, query: Query) -> tuple[Floats, Ints]:
        """By relabelled choice, with no chance for an illegal one; and each row's suit order."""


class PerceptronPolicy:
    history = 0

    def __init__(self, agent: AgentFile) -> None:
        self._encoding, self._perceptron = agent.encoding, agent.perceptrons["policy"]

    def logits(self, query: Query) -> tuple[Floats, Ints]:
        features, orders = self._encoding(query.observations, query.masks)
        logits = np.empty((len(features), NUM_CHOICES), np.float32)
        _keep_legal(self._perceptron(features), features, logits)
        return logits, orders


@compiled
def _keep_legal(outputs: Floats, features: Floats, logits: Floats) -> None:
    for row in range(len(logits)):
        for choice in range(NUM_CHOICES):  # The features begin with the mask.
            logits[row, choice] = outputs[row, choice] if features[row, choice] else -np.inf


@compiled
def _add_gumbel(logits: Floats, uniforms: Uniforms) -> None:
    """As NumPy draws that noise, but it takes no logarithms for an illegal choice."""
    for row in range(len(logits)):
        for choice in range(NUM_CHOICES):
            if logits[row, choice] != -np.inf:
                logits[row, choice] -= np.log(-np.log(1 - uniforms[row, choice]))


class NetworkPlayer(Player):
    """Makes calls, catches and forced moves by rule, and asks its networks for the rest."""

    capabilities = Capabilities(plays_routine=True, lockstep=True)

    def __init__(self, agent: AgentFile, rules: Rules, seed: int) -> None:
        super().__init__(rules, seed)
        self.agent = agent

    @property
    def agent(self) -> AgentFile:
        return self._agent

    @agent.setter
    def agent(self, agent: AgentFile) -> None:
        self._agent = agent
        vars(self).pop("policy", None)

    @cached_property
    def policy(self) -> Policy:
        """A custom network's first use runs its code. No other player shares the module."""
        if not self.agent.custom:
            return PerceptronPolicy(self.agent)
        require_extra("train", f"The network {self.agent.custom.code}", "torch")
        from .custom_module import CustomPolicy

        return CustomPolicy(self.agent.custom, self.agent.rules, self.agent.fields)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "policy"}

    @property
    def unfamiliar_rules(self) -> tuple[str, ...]:
        """The fields of the rules in force that its training had otherwise."""
        return self.agent.unfamiliar(self.rules)

    @property
    def weights_sha256(self) -> str:
        return hashlib.sha256(self.agent.to_bytes()).hexdigest()

    def act_on(self, query: Query) -> Ints:
        actions = routine_actions(query.masks)
        (rows,) = (actions == CHOICE).nonzero()
        if len(rows):  # A play loop makes the other moves itself, so it needs no copy.
            actions[rows] = self._choose(query if len(rows) == len(actions) else query.take(rows))
        return actions

    def _choose(self, query: Query) -> Ints:
        logits, orders = self.policy.logits(query)
        if self.agent.sampled:
            _add_gumbel(logits, self._rng.random(logits.shape))
        return np.asarray(REAL_ACTIONS[orders, logits.argmax(axis=1)])


class PolicyPlayer(NetworkPlayer):
    """Plays by its policy alone, so that its probabilities are known."""

    @property
    def capabilities(self) -> Capabilities:  # type: ignore[override]
        return NetworkPlayer.capabilities._replace(
            history=self.policy.history, has_probabilities=True, follows_probabilities=True
        )

    def use_rules(self, rules: Rules) -> None:
        self.rules = rules

    def probabilities_of(self, query: Query) -> Probabilities:
        if not self.agent.sampled:
            return super().probabilities_of(query)
        actions = routine_actions(query.masks)
        weights, rows = one_hot(actions), np.flatnonzero(actions == CHOICE)
        if len(rows):
            logits, orders = self.policy.logits(query.take(rows))
            shifted = logits.astype(np.float64) - logits.max(axis=1, keepdims=True)
            weights[rows] = 0
            weights[rows[:, np.newaxis], REAL_ACTIONS[orders]] = np.exp(shifted)
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def load_network(folder: str | os.PathLike[str]) -> PolicyPlayer:
    """The agent of a run that trained your own network. Playing it runs the code in that folder.

    The run's `agent.py` calls this, so `make_agent("runs/mine/agent.py")` gives the same agent.

    Args:
        folder: The run's folder, with `network.py` and `weights.safetensors`.

    Returns:
        An agent with `act` and `probabilities`, for the rules that the run trained under.

    Examples:
        >>> load_network("no-run")
        Traceback (most recent call last):
        ValueError: There is no file no-run/network.py.
    """
    agent = AgentFile.load(Path(folder, WEIGHTS_FILE))
    return PolicyPlayer(agent, agent.rules, 0)
