"""A trained network as a player. NumPy alone runs it."""

import hashlib

import numpy as np
from numpy.typing import ArrayLike

from maumau_env import Rules

from ..agent import Floats, Ints, Masks, Probabilities, Uniforms, checked_rows
from ..player import Player, one_hot
from ..routine import CHOICE, routine_actions
from .agent_file import AgentFile, Layers
from .encoding import NUM_CHOICES, REAL_ACTIONS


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


class NetworkPlayer(Player):
    """Makes calls, catches and forced moves by rule, and asks its networks for the rest."""

    plays_routine = True

    def __init__(self, agent: AgentFile, rules: Rules, seed: int) -> None:
        super().__init__(rules, seed)
        self.agent = agent

    @property
    def unfamiliar_rules(self) -> tuple[str, ...]:
        """The fields of the rules in force that its training had otherwise."""
        return self.agent.unfamiliar(self.rules)

    @property
    def weights_sha256(self) -> str:
        return hashlib.sha256(self.agent.to_bytes()).hexdigest()

    def act_on_rows(
        self, seen: Floats, masks: Masks, rows: Ints, uniforms: Uniforms | None = None
    ) -> Ints:
        masks = masks.take(rows, axis=0)
        actions = routine_actions(masks)
        unsure = np.flatnonzero(actions == CHOICE)
        if len(unsure):
            actions[unsure] = self._choose(seen.take(rows[unsure], axis=0), masks[unsure])
        return actions

    def _choose(self, seen: Floats, masks: Masks) -> Ints:
        features, orders = self.agent.encoding(seen, masks)
        logits = policy_logits(self.agent, features)
        if self.agent.sampled:
            logits += self._rng.gumbel(size=logits.shape)
        return np.asarray(REAL_ACTIONS[orders, logits.argmax(axis=1)])


class PolicyPlayer(NetworkPlayer):
    """Plays by its policy alone, so that its probabilities are known."""

    def probabilities(self, observations: ArrayLike, action_masks: ArrayLike) -> Probabilities:
        if not self.agent.sampled:
            return one_hot(self.act(observations, action_masks))
        seen, masks = checked_rows(observations, action_masks)
        actions = routine_actions(masks)
        probabilities, rows = one_hot(actions), np.flatnonzero(actions == CHOICE)
        features, orders = self.agent.encoding(seen[rows], masks[rows])
        logits = policy_logits(self.agent, features).astype(np.float64)
        weights = np.exp(logits - logits.max(axis=1, keepdims=True))
        probabilities[rows] = 0
        probabilities[rows[:, np.newaxis], REAL_ACTIONS[orders]] = weights
        return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))
