"""The game, its parameters and its states, as OpenSpiel wants them. Pickles name this module."""

from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np
import pyspiel
from numpy.typing import ArrayLike, NDArray

from .._engine.search import tree
from .._util.checks import as_index, as_ints, as_observations, as_seed
from ..cards import NUM_ACTIONS, NUM_CARDS, action_name
from ..events import OWN_CARD, TURNED_UP
from ..observation import OBSERVATION_FIELDS, SPARE_INDICES
from ..rules import MAX_PLAYERS, PRESETS, SPELLED_RANKS, Rules, as_rules, format_rule, parse_rule
from .history import History, fitting_choices
from .observer import Observer, RecallingObserver

# Parameters: a preset, and the fields of the rules as numbers, truths or text


def _as_parameter(name: str, value: Any) -> int | str:
    """A parameter has one type. So a rank such as 9 is spelled out, and no endgame is 0."""
    if isinstance(value, int) or name == "free_stocks":
        return 0 if value is None else value
    text = format_rule(value)
    return SPELLED_RANKS[text] if text.isdecimal() else text


def _as_rule(name: str, value: Any) -> tuple[str, Any]:
    text = "none" if (name, value) == ("free_stocks", 0) else str(value)
    return parse_rule("num_players" if name == "players" else name, text)


DEFAULTS = {"preset": "standard", "players": 2} | {
    name: _as_parameter(name, value) for name, value in vars(Rules()).items()
}


def _read_parameters(parameters: dict[str, Any]) -> tuple[Rules, dict[str, Any]]:
    """The rules, and the fewest parameters that name them."""
    typed = _given(parameters)
    if len({typed[name] for name in ("players", "num_players") if name in typed}) > 1:
        raise ValueError("players and num_players are one parameter, and must not differ.")
    given = dict(_as_rule(name, value) for name, value in typed.items())
    rules, preset = as_rules(None, **given), given.get("preset", "standard")
    changes = rules.changes(PRESETS[preset])
    return rules, {"preset": preset} | {k: _as_parameter(k, v) for k, v in changes.items()}


def _given(parameters: dict[str, Any]) -> dict[str, Any]:
    """Without the defaults that `load_game` fills in, which would undo the preset.

    It lists the user's parameters by name and then the rest by name, so the defaults are the last
    run of rising names.
    """
    names = list(parameters)
    start = max((at for at in range(1, len(names)) if names[at] < names[at - 1]), default=0)
    filled_in = names[start:] if start and len(names) == len(DEFAULTS) else []
    return {k: v for k, v in parameters.items() if k not in filled_in or v != DEFAULTS.get(k)}


# The game

GAME_TYPE = pyspiel.GameType(
    short_name="maumau",
    long_name="Mau Mau",
    dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
    chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
    information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
    utility=pyspiel.GameType.Utility.ZERO_SUM,
    reward_model=pyspiel.GameType.RewardModel.TERMINAL,
    max_num_players=MAX_PLAYERS,
    min_num_players=2,
    provides_information_state_string=True,
    provides_information_state_tensor=True,
    provides_observation_string=True,
    provides_observation_tensor=True,
    parameter_specification=DEFAULTS,
)
_LONGEST = 2**30 - 1  # OpenSpiel adds two such bounds in 32 bits.


class MauMauGame(pyspiel.Game):  # type: ignore[misc]
    """What `pyspiel.load_game("maumau")` gives. `max_events` bounds a seat's events in a round."""

    def __init__(self, params: dict[str, Any] | None = None) -> None:
        rules, parameters = _read_parameters(params or {})
        players, turns = rules.num_players, rules.max_round_turns
        # A turn: two draws, a card, a call, an answer from each other seat, and a wish.
        actions = turns * (players + 4) + 1
        cards = len(rules.cards) + turns  # A card is taken again only after a turn has played it.
        rounds = players * (rules.target_score - 1) + 1  # Each pays at least a point.
        rounds += rules.max_redeals
        info = pyspiel.GameInfo(
            num_distinct_actions=NUM_ACTIONS,
            max_chance_outcomes=NUM_CARDS,
            num_players=players,
            min_utility=-1 / (players - 1),
            max_utility=1.0,
            utility_sum=0.0,
            max_game_length=min(rounds * actions, _LONGEST),
        )
        super().__init__(GAME_TYPE, info, parameters)
        self.rules, self.max_events = rules, actions + cards + turns  # A reshuffle in each turn.
        self._max_cards = min(rounds * cards, _LONGEST)
        self._first = History.first(rules, (0,) * players, 0)

    def new_initial_state(self) -> "MauMauState":
        return MauMauState(self, self._first)

    def max_chance_nodes_in_history(self) -> int:
        return self._max_cards

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> Any:
        if params:
            raise ValueError(f"maumau's observers take no parameters, not {params}.")
        kind = iig_obs_type
        if not isinstance(kind, pyspiel.IIGObservationType):
            return Observer()
        if not kind.public_info or kind.private_info != pyspiel.PrivateInfoType.SINGLE_PLAYER:
            return None  # OpenSpiel's word for a kind of observer that a game does not have.
        return RecallingObserver(self.rules, self.max_events) if kind.perfect_recall else Observer()

    def state_from_recall(
        self, observation: ArrayLike, history: ArrayLike, seed: int | None = None
    ) -> "MauMauState":
        """A random state that fits what a seat of any other shell has seen in this round.

        The seats are turned so that the last one dealt, and earlier rounds count by their scores
        and by how many were dealt again.
        """
        events = [event for event in as_ints("history", history).tolist() if event]
        players = self.num_players()
        size, observation = self.rules.hand_size, as_observations(observation)
        if len(events) <= size or not TURNED_UP <= events[size] < OWN_CARD:
            raise ValueError(f"history must begin with a deal of {size} cards, as {self} has it.")
        seat = (players - 1 - (events[size] - TURNED_UP) // NUM_CARDS) % players
        shares = observation[OBSERVATION_FIELDS["scores"]][:players].clip(0, 1)
        scores = np.rint(np.roll(shares, seat) * self.rules.target_score).astype(int)
        redeals = round(observation[SPARE_INDICES["redeals"]].clip(0, 1) * self.rules.max_redeals)
        first = History.first(self.rules, tuple(scores.tolist()), redeals)
        choices = fitting_choices(first.round, seat, events, as_seed(seed))
        state = MauMauState(self, first)._play(choices)
        if state.events(seat) != events or not np.array_equal(state.observe(seat), observation):
            raise ValueError(f"This observation and history come from no round of {self}.")
        return state

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.get_parameters(),)


class MauMauState(pyspiel.State):  # type: ignore[misc]
    def __init__(self, game: MauMauGame, history: History) -> None:
        super().__init__(game)
        self._moment = history  # Serialized states hold this name.

    def current_player(self) -> int:
        return self._moment.player

    def is_terminal(self) -> bool:
        return self._moment.player == tree.TERMINAL

    def _legal_actions(self, player: int) -> list[int]:
        return self._moment.options()

    def chance_outcomes(self) -> list[tuple[int, float]]:
        cards = self._moment.options() if self._moment.player == tree.CHANCE else []
        return [(card, 1 / len(cards)) for card in cards]

    def _apply_action(self, action: int) -> None:
        self._moment = self._moment.after(action)

    def _action_to_string(self, player: int, action: int) -> str:
        return action_name(action)

    def returns(self) -> list[float]:
        players = self._moment.seats
        if not self.is_terminal():
            return [0.0] * players
        winner = self._moment.node["round_winner"].item()
        return [1.0 if seat == winner else -1 / (players - 1) for seat in range(players)]

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "MauMauState":
        """The cards of this round that the player has not seen are drawn anew."""
        history, seed = self._moment, int(sampler() * 2**53)
        rules, scores, redeals, _, earlier, _ = history.round
        choices: Iterable[int] = history.choices
        if not self.is_terminal():
            choices = fitting_choices(history.round, player, self.events(player), seed)
        first = History.first(rules, scores, redeals)
        return MauMauState(self.get_game(), first)._play([*earlier, *choices])

    def observe(self, player: int) -> NDArray[np.float32]:
        """As `Game.observe`; as before an action that waits for cards, and zeros in a deal."""
        return self._moment.observe(self._seat(player))

    def events(self, player: int) -> list[int]:
        """The player's events in this round, as `Game.recall` has them."""
        return self._moment.events(self._seat(player))

    def story(self, player: int) -> str:
        """The information state's string."""
        return self._moment.information_state(self._seat(player))

    def _seat(self, player: int) -> int:
        return as_index("player", player, self._moment.seats)

    def _play(self, choices: Iterable[int]) -> Self:
        for choice in choices:
            self.apply_action(choice)
        return self

    def __copy__(self) -> Any:
        return self.clone()

    def __deepcopy__(self, _: object) -> Any:
        return self.clone()

    def __str__(self) -> str:
        return str(self._moment)
