"""A trained network as a player. NumPy alone runs it."""

from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import ArrayLike

from maumau_env import Rules

from .agent_file import AgentFile, Layers
from .encoding import NUM_CHOICES, REAL_ACTIONS
from .protocol import Floats, Ints, Masks, checked_rows
from .routine import CHOICE, routine_actions
from .simple import Seeded


def forward(layers: Layers, features: Floats) -> Floats:
    """The outputs of a perceptron, which reads as many of the features as it has inputs."""
    values = features[:, : layers[0][0].shape[1]]
    for depth, (weight, bias) in enumerate(layers):
        if depth:
            np.maximum(values, 0, out=values)
        values = values @ weight.T
        values += bias
    return values


def policy_logits(agent: AgentFile, features: Floats) -> Floats:
    """By relabelled action; minus infinity for an illegal one."""
    logits = forward(agent.networks["policy"], features)
    return np.where(features[:, :NUM_CHOICES] != 0, logits, -np.inf)


class NetworkPlayer(Seeded):
    """Makes calls, catches and forced moves by rule, and asks its policy for the rest."""

    def __init__(self, agent: AgentFile, rules: Rules, seed: int) -> None:
        super().__init__(rules, seed)
        self.agent = agent

    def act(self, observations: ArrayLike, action_masks: ArrayLike) -> Ints:
        seen, masks = checked_rows(observations, action_masks)
        actions = routine_actions(masks)
        rows = np.flatnonzero(actions == CHOICE)
        if len(rows):
            actions[rows] = self._choose(seen[rows], masks[rows])
        return actions

    def _choose(self, seen: Floats, masks: Masks) -> Ints:
        features, orders = self.agent.encoding(seen, masks)
        logits = policy_logits(self.agent, features)
        if self.agent.sampled:
            logits += self._generator.gumbel(size=logits.shape)
        return np.asarray(REAL_ACTIONS[orders, logits.argmax(axis=1)])


@cache
def champion_file(num_players: int) -> AgentFile:
    resource = files(__package__) / "weights" / f"champion-v1-{num_players}p.safetensors"
    return AgentFile.from_bytes(resource.read_bytes(), resource.name)


def champion(rules: Rules, seed: int) -> NetworkPlayer:
    return NetworkPlayer(champion_file(rules.num_players), rules, seed)
