"""Our agents as OpenSpiel's policies, and its policies and bots as our agents."""

import copy
import threading
from functools import reduce
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from maumau_env import NUM_ACTIONS, Rules
from maumau_env.openspiel import MauMauGame, MauMauState  # First: it says what to install.

# isort: split
from open_spiel.python.policy import Policy

from .analysis import exact
from .players.agent import Ints, Probabilities, checked_rows
from .players.loading.factory import AgentLike

__all__ = ["as_agent", "as_policy"]

_ONE_SEARCH = threading.Lock()  # A bot cannot be copied, so threads take turns at it.


def as_policy(game: MauMauGame, agent: AgentLike) -> "AgentPolicy":
    """A policy from an agent that has `probabilities`, or never varies its move in a position."""
    return AgentPolicy(_checked(game), agent)


def as_agent(game: MauMauGame, policy: Any) -> "BotAgent | PolicyAgent":
    """An agent from a policy, which has `action_probabilities`, or a bot, which has `step`."""
    if hasattr(policy, "action_probabilities"):
        return PolicyAgent(_checked(game), policy)
    if hasattr(policy, "step"):
        return BotAgent(_checked(game), policy)
    raise TypeError(f"as_agent takes a policy or a bot of OpenSpiel, not {policy!r:.80}.")


def _checked(game: Any) -> MauMauGame:
    if not isinstance(game, MauMauGame):
        raise TypeError(f'game must come from pyspiel.load_game("maumau"), not be {game!r:.80}.')
    return game


class AgentPolicy(Policy):  # type: ignore[misc]
    def __init__(self, game: MauMauGame, agent: AgentLike) -> None:
        super().__init__(game, list(range(game.num_players())))
        self._policy = exact.Policy(agent, game.rules)

    def action_probabilities(self, state: Any, player_id: int | None = None) -> dict[int, float]:
        player = state.current_player() if player_id is None else player_id
        legal = state.legal_actions(player) if player >= 0 else []
        if len(legal) < 2:
            return dict.fromkeys(legal, 1.0)
        if not isinstance(state, MauMauState):  # A wrapper's, such as OpenSpiel's `cached_tree`.
            state = reduce(MauMauState.child, state.history(), self.game.new_initial_state())
        masks, length = np.zeros((1, NUM_ACTIONS), np.int8), self._policy.history
        masks[0, legal] = 1
        events = [0] * length + state.events(player)
        histories = np.array([events[len(events) - length :]], np.int16)
        chances = self._policy(state.observe(player)[np.newaxis], masks, histories)
        return dict(zip(legal, chances[0, legal].tolist(), strict=True))


class _OpenSpielAgent:
    """Rebuilds a state from what its seat has seen, with the unseen cards made up."""

    def __init__(self, game: MauMauGame, source: Any) -> None:
        self.game, self.source = game, source
        self.name, self.history = type(source).__name__, game.max_events
        self.seed(0)

    def seed(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)

    def use_rules(self, rules: Rules) -> None:
        if others := rules.changes(self.game.rules):
            raise ValueError(f"It plays {self.game}, and this table differs in {', '.join(others)}")

    def __deepcopy__(self, _: object) -> Self:
        """Copies share the policy or bot, which may be large, or not open to copying."""
        twin = copy.copy(self)
        twin._rng = copy.deepcopy(self._rng)
        return twin


class PolicyAgent(_OpenSpielAgent):
    def probabilities(
        self, observations: ArrayLike, action_masks: ArrayLike, histories: ArrayLike
    ) -> Probabilities:
        seen, masks = checked_rows(observations, action_masks)
        events, chances = np.asarray(histories), masks.astype(np.float64)
        known: dict[bytes, int] = {}  # The first row of each information state.
        for row in np.flatnonzero(np.count_nonzero(masks, axis=1) > 1).tolist():
            first = known.setdefault(seen[row].tobytes() + events[row].tobytes(), row)
            if first == row:
                state = self.game.state_from_recall(seen[row], events[row], seed=0)
                answer = self.source.action_probabilities(state)
                chances[row] = [answer.get(action, 0) for action in range(NUM_ACTIONS)]
            chances[row] = chances[first]
        return chances

    def act(self, observations: ArrayLike, action_masks: ArrayLike, histories: ArrayLike) -> Ints:
        sums = self.probabilities(observations, action_masks, histories).cumsum(axis=1)
        return np.asarray((sums > self._rng.random((len(sums), 1)) * sums[:, -1:]).argmax(axis=1))


class BotAgent(_OpenSpielAgent):
    def act(self, observations: ArrayLike, action_masks: ArrayLike, histories: ArrayLike) -> Ints:
        seen, masks = checked_rows(observations, action_masks)
        events = np.asarray(histories)
        actions: Ints = masks.argmax(axis=1)
        for row in np.flatnonzero(np.count_nonzero(masks, axis=1) > 1):
            seed = int(self._rng.integers(2**63))
            state = self.game.state_from_recall(seen[row], events[row], seed)
            with _ONE_SEARCH:
                actions[row] = self.source.step(state)
        return actions
