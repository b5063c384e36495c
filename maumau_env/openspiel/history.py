"""A match so far, with what each seat has seen of it."""

from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .._engine.bitsets import members_of
from .._engine.chance_nodes import NODE
from .._engine.search import tree
from .._engine.search.resample import resample
from .._engine.state import NONE
from ..cards import NUM_ACTIONS, NUM_CARDS, action_name
from ..errors import refusal
from ..events import ACTION, HIDDEN_CARD, NUM_EVENTS, OWN_CARD, RESHUFFLE, TURNED_UP, event_name
from ..observation import OBSERVATION_SIZE
from ..rules import Rules

_NAMES = tuple(map(event_name, range(NUM_EVENTS)))
_FIRST_ROW = np.zeros(1, np.int64)
_STEP_EVENTS = NUM_CARDS + 2  # The most that one action causes.


class RoundStart(NamedTuple):
    """How a round began, and all that went before it."""

    rules: Rules
    first_scores: tuple[int, ...]  # Of the match.
    first_redeals: int
    node: tree.Nodes
    choices: bytes
    information_states: tuple[str, ...]  # By seat.


@dataclass(slots=True, eq=False)
class History:
    """It never changes, so OpenSpiel's clones can all share one.

    Solvers make millions and read few, so events are kept raw and sorted out on demand.
    """

    round: RoundStart
    node: tree.Nodes
    player: int = tree.CHANCE
    choices: bytes = b""  # The actions and cards of this round.
    raw_events: bytes = b""  # As int16 by finished action, seat and place, padded with zeros.
    waiting: tuple[tuple["History", int], ...] = ()  # The choices since, and where each was made.

    @classmethod
    def first(cls, rules: Rules, scores: tuple[int, ...], redeals: int) -> Self:
        lead = f", from scores {list(scores)}" if any(scores) else ""
        lead += f", after {redeals} dealt again" if redeals else ""
        information_states = tuple(f"player {seat}{lead}\n" for seat in range(rules.num_players))
        node = tree.first_node(rules, scores, redeals)
        return cls(RoundStart(rules, scores, redeals, node, b"", information_states), node)

    @property
    def seats(self) -> int:
        return self.round.rules.num_players

    def after(self, choice: int) -> "History":
        node = np.ndarray(1, NODE, bytearray(NODE.itemsize))  # `np.empty` would visit every slot.
        events = np.zeros((1, self.seats, _STEP_EVENTS), np.int16)
        if tree.follow_all(self.node, _FIRST_ROW, np.array([choice]), node, events) != NONE:
            if self.player == tree.CHANCE:
                raise ValueError(f"Chance can give the cards {self.options()}, not {choice}.")
            raise refusal(self.round.rules, self.node[0], choice)
        choices = self.choices + choice.to_bytes()
        if not node["offered"].item():
            player = node["mover"].item() if node["legal"].item() else tree.TERMINAL
            return History(self.round, node, player, choices, self.raw_events + events.tobytes())
        waiting = (*self.waiting, (self, choice))
        history = History(self.round, node, tree.CHANCE, choices, self.raw_events, waiting)
        renewed = node["rounds"].item() != self.node["rounds"].item()
        return history._next_round() if renewed else history

    def events(self, seat: int) -> list[int]:
        by_action = np.frombuffer(self.raw_events, np.int16).reshape(-1, self.seats, _STEP_EVENTS)
        told = by_action[:, seat]
        unfinished = [history._event(seat, choice) for history, choice in self.waiting]
        return [*told[told.nonzero()].tolist(), *unfinished]

    def _event(self, seat: int, choice: int) -> int:
        """How a seat sees a choice, for as long as the engine has no finished action to tell of."""
        if self.player != tree.CHANCE:
            return ACTION + NUM_ACTIONS * ((self.player - seat) % self.seats) + choice
        place: int = (self.node["taker"].item() - seat) % self.seats
        return HIDDEN_CARD + place - 1 if place else OWN_CARD + choice

    def _next_round(self) -> "History":
        told = (f"{self.information_state(seat)}{self._score()}\n" for seat in range(self.seats))
        choices = self.round.choices + self.choices
        round_ = self.round._replace(node=self.node, choices=choices, information_states=(*told,))
        return History(round_, self.node)

    def _score(self) -> str:
        return f"; scores {self.node['scores'][0, : self.seats].tolist()}"

    def options(self) -> list[int]:
        """The legal actions, or the cards that chance may give."""
        return members_of(self.node["offered"].item() or self.node["legal"].item())

    def information_state(self, seat: int) -> str:
        """All that a seat has seen in the match, with a line for each round."""
        names = [_NAMES[event] for event in self.events(seat)]
        told = self.round.information_states[seat] + ", ".join(names)
        return told + self._score() if self.player == tree.TERMINAL else told

    def observe(self, seat: int) -> NDArray[np.float32]:
        observations = np.zeros((1, OBSERVATION_SIZE), np.float32)
        tree.observe(self.node, seat, observations)
        return observations.reshape(-1)

    def __str__(self) -> str:
        lines = (self.round.choices, self.choices)
        return " ".join(action_name(choice) for line in lines for choice in line)

    def __deepcopy__(self, _: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """By its choices, so that a stored state does not depend on the engine's record."""
        rules, scores, redeals, _, earlier, _ = self.round
        return replayed, (rules.to_dict(), scores, earlier + self.choices, redeals)


def replayed(
    rules: dict[str, Any], scores: tuple[int, ...], choices: bytes, redeals: int = 0
) -> History:
    """Serialized states name this function, so it cannot move."""
    return reduce(History.after, choices, History.first(Rules.from_dict(rules), scores, redeals))


def fitting_choices(round_: RoundStart, seat: int, events: list[int], seed: int) -> list[int]:
    """The actions and cards of a random round in which that seat sees these events."""
    shown = [
        (event - ACTION) % NUM_ACTIONS if event < TURNED_UP else (event - TURNED_UP) % NUM_CARDS
        for event in events
        if event < HIDDEN_CARD
    ]
    hidden = sum(HIDDEN_CARD <= event < RESHUFFLE for event in events)
    if any(TURNED_UP <= event < OWN_CARD for event in events):
        # The deal is over, and no event tells of the other hands.
        hidden += round_.rules.hand_size * (round_.rules.num_players - 1)
    guesses, path = np.zeros((2, hidden), np.int64), np.empty(len(shown) + hidden, np.int64)
    nodes, seeds = round_.node.repeat(3), np.array([seed], np.uint64)
    if not resample(nodes, seat, np.array(shown, np.int64), guesses, seeds, path):
        raise ValueError("No round under these rules fits these events.")
    return list(path[path != NONE].tolist())
