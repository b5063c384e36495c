"""Our agents as OpenSpiel's policies, and its policies and bots as our agents."""

import copy
import inspect
import threading
from functools import reduce
from numbers import Integral
from typing import Any, Self

import numpy as np

from maumau_env import DRAW, NUM_ACTIONS, Rules
from maumau_env.openspiel import MauMauGame, MauMauState  # First: it says what to install.

# isort: split
import pyspiel
from open_spiel.python.policy import Policy
from open_spiel.python.rl_agent import AbstractAgent

from .analysis import exact
from .players.agent import Ints, Probabilities
from .players.loading.factory import AgentLike
from .players.player import Capabilities, Player, Query, sample

__all__ = ["as_agent", "as_policy"]

_ONE_SEARCH = threading.Lock()  # A bot cannot be copied, so threads take turns at it.


def as_policy(game: MauMauGame, agent: AgentLike) -> "AgentPolicy":
    """One of our agents as a policy of OpenSpiel's, for all seats.

    Args:
        game: What `pyspiel.load_game("maumau", ...)` gave.
        agent: Any agent that has `probabilities`, or never varies its move in a position.

    Returns:
        A policy with `action_probabilities(state)`.

    Examples:
        >>> import pyspiel
        >>> from maumau_agents.openspiel import as_policy
        >>> as_policy(pyspiel.load_game("maumau(preset=tiny)"), "greedy").player_ids
        [0, 1]
    """
    return AgentPolicy(_checked(game), agent)


def as_agent(game: MauMauGame, policy: Any) -> "BotAgent | PolicyAgent":
    """A policy or a bot of OpenSpiel's as an agent, which sees only what its seat has seen.

    Args:
        game: What `pyspiel.load_game("maumau", ...)` gave.
        policy: A policy, which has `action_probabilities`, or a bot, which has `step`. Of those
            that are made for one seat, give a list with one for each, as `evaluate_bots` takes it.

    Returns:
        An agent for `game.rules`.

    Examples:
        >>> import pyspiel
        >>> from maumau_agents.openspiel import as_agent
        >>> game = pyspiel.load_game("maumau(preset=tiny)")
        >>> bots = [pyspiel.make_uniform_random_bot(seat, 0) for seat in range(2)]
        >>> evaluate([as_agent(game, bots)], rules=game.rules, matches=20)[0].matches
        20
    """
    players = _checked(game).num_players()
    by_seat = list(policy) if isinstance(policy, list | tuple) else [policy] * players
    if len(by_seat) != players:
        raise ValueError(f"as_agent needs one for each of {players} seats, not {len(by_seat)}.")
    if any(isinstance(source, AbstractAgent) for source in by_seat):
        raise TypeError(
            "A learner such as QLearner steps on time steps, not on states. Give as_agent the "
            "JointRLAgentPolicy of open_spiel.python.rl_agent_policy, with a learner for each seat."
        )
    if all(hasattr(source, "action_probabilities") for source in by_seat):
        agent: BotAgent | PolicyAgent = PolicyAgent(game, by_seat)
    elif all(hasattr(source, "step") for source in by_seat):
        agent = BotAgent(game, by_seat)
    else:
        raise TypeError(f"as_agent takes a policy or a bot of OpenSpiel, not {policy!r:.80}.")
    for seat, source in enumerate(by_seat):
        if not _plays_seat(game, source, seat):
            raise ValueError(
                f"This {type(source).__name__} is not made for seat {seat}. "
                "Give as_agent a list with one for each seat, in their order."
            )
    return agent


def _plays_seat(game: MauMauGame, source: Any, seat: int) -> bool:
    if type(source) is pyspiel.Bot:  # One in C++ hides its seat, and `step` crashes in another.
        state = game.new_initial_state()
        while state.current_player() != seat:
            state.apply_action(DRAW if DRAW in state.legal_actions() else state.legal_actions()[0])
        source.restart_at(state)
        return not source.provides_policy() or bool(source.get_policy(state))
    for name in "player_id", "_player_id", "player", "_player":
        own = getattr(source, name, None)
        if isinstance(own := own() if callable(own) else own, Integral):
            return bool(own == seat)
    return seat in getattr(source, "player_ids", [seat])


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


class _OpenSpielAgent(Player):
    """Rebuilds a state from what its seat has seen, with the unseen cards made up."""

    def __init__(self, game: MauMauGame, by_seat: list[Any]) -> None:
        super().__init__(game.rules, 0)
        self.game, self.by_seat, self.name = game, by_seat, type(by_seat[0]).__name__
        self.capabilities = Capabilities(
            history=game.max_events, has_probabilities=isinstance(self, PolicyAgent), lockstep=True
        )

    def use_rules(self, rules: Rules) -> None:
        if others := rules.changes(self.game.rules):
            raise ValueError(f"It plays {self.game}, and this table differs in {', '.join(others)}")

    def __deepcopy__(self, _: object) -> Self:
        """Copies share the policy or bot, which may be large, or not open to copying."""
        twin = copy.copy(self)
        twin._rng = copy.deepcopy(self._rng)
        return twin


class PolicyAgent(_OpenSpielAgent):
    def probabilities_of(self, query: Query) -> Probabilities:
        obs, masks, events = query.observations, query.masks, np.asarray(query.histories)
        chances = masks.astype(np.float64)
        known: dict[bytes, int] = {}  # The first row of each information state.
        for row in np.flatnonzero(np.count_nonzero(masks, axis=1) > 1).tolist():
            first = known.setdefault(obs[row].tobytes() + events[row].tobytes(), row)
            if first == row:
                state = self.game.state_from_recall(obs[row], events[row], seed=0)
                answer = self.by_seat[state.current_player()].action_probabilities(state)
                chances[row] = [answer.get(action, 0) for action in range(NUM_ACTIONS)]
            chances[row] = chances[first]
        return chances

    def act_on(self, query: Query) -> Ints:
        return sample(self.probabilities_of(query), self._rng)


class BotAgent(_OpenSpielAgent):
    """A bot serves many matches at once, so it starts afresh at each state."""

    def __init__(self, game: MauMauGame, by_seat: list[Any]) -> None:
        super().__init__(game, by_seat)
        for bot in by_seat:
            if isinstance(bot, pyspiel.ISMCTSBot):
                raise TypeError("pyspiel.ISMCTSBot crashes on a Python game. Use ismcts.ISMCTSBot.")
            if _defines(bot, "inform_action") and not _defines(bot, "restart_at"):
                raise TypeError(
                    f"{self.name} follows one match, and has no restart_at for another."
                )

    def act_on(self, query: Query) -> Ints:
        obs, masks, events = query.observations, query.masks, np.asarray(query.histories)
        actions: Ints = masks.argmax(axis=1)
        for row in np.flatnonzero(np.count_nonzero(masks, axis=1) > 1):
            seed = int(self._rng.integers(2**63))
            state = self.game.state_from_recall(obs[row], events[row], seed)
            bot = self.by_seat[state.current_player()]
            with _ONE_SEARCH:
                if type(bot) is pyspiel.Bot or _defines(bot, "restart_at"):
                    bot.restart_at(state)
                actions[row] = bot.step(state)
        return actions


def _defines(bot: Any, method: str) -> bool:
    """Whether a bot in Python has more of this method than the base class's default."""
    return inspect.isfunction(getattr(type(bot), method, None))
