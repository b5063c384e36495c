"""A match so far, with what each seat has seen of it."""

from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..cards import NUM_ACTIONS, NUM_CARDS, action_name
from ..engine import resampling, tree
from ..engine.sets import members_of
from ..engine.state import NONE
from ..events import ACTION, HIDDEN_CARD, NUM_EVENTS, OWN_CARD, RESHUFFLE, TURNED_UP, event_name
from ..fields import OBSERVATION_SIZE
from ..illegal import refusal
from ..rules import Rules

_NAMES = tuple(map(event_name, range(NUM_EVENTS)))
_FIRST_ROW = np.zeros(1, np.int64)
_STEP_EVENTS = NUM_CARDS + 2  # The most that one action causes.


class Round(NamedTuple):
    """How a round began, and all that went before it."""

    rules: Rules
    first_scores: tuple[int, ...]  # Of the match.
    node: tree.Nodes
    choices: bytes
    stories: tuple[str, ...]  # By seat.


@dataclass(frozen=True, slots=True)
class Moment:
    """It never changes, so OpenSpiel's clones can all share one."""

    round: Round
    node: tree.Nodes
    player: int
    choices: bytes  # The actions and cards of this round.
    events: tuple[tuple[int, ...], ...]  # Of this round, by seat.
    unfinished: tuple[
        tuple[int, ...], ...
    ]  # The same for an action or a deal that waits for cards.

    @classmethod
    def first(cls, rules: Rules, scores: tuple[int, ...]) -> Self:
        lead = f", from scores {list(scores)}" if any(scores) else ""
        stories = tuple(f"player {seat}{lead}\n" for seat in range(rules.num_players))
        return cls._dealing(Round(rules, scores, tree.first_node(rules, scores), b"", stories))

    @classmethod
    def _dealing(cls, round_: Round) -> Self:
        nothing = ((),) * round_.rules.num_players
        return cls(round_, round_.node, tree.CHANCE, b"", nothing, nothing)

    def after(self, choice: int) -> "Moment":
        node, news = (
            np.empty_like(self.node),
            np.zeros((1, len(self.events), _STEP_EVENTS), np.int16),
        )
        if tree.follow_all(self.node, _FIRST_ROW, np.array([choice]), node, news) != NONE:
            if self.player == tree.CHANCE:
                raise ValueError(f"Chance can give the cards {self.options()}, not {choice}.")
            raise refusal(self.round.rules, self.node[0], choice)
        choices = self.choices + bytes([choice])
        if not node["offered"].item():
            told = (tuple(filter(None, row)) for row in news[0].tolist())
            events = tuple(old + new for old, new in zip(self.events, told, strict=True))
            player = node["mover"].item() if node["legal"].item() else tree.TERMINAL
            return Moment(self.round, node, player, choices, events, ((),) * len(events))
        unfinished = tuple(
            (*old, self._event(seat, choice)) for seat, old in enumerate(self.unfinished)
        )
        moment = Moment(self.round, node, tree.CHANCE, choices, self.events, unfinished)
        return (
            moment if node["rounds"].item() == self.node["rounds"].item() else moment._next_round()
        )

    def _event(self, seat: int, choice: int) -> int:
        """How a seat sees a choice, for as long as the engine has no finished action to tell of."""
        if self.player != tree.CHANCE:
            return ACTION + NUM_ACTIONS * ((self.player - seat) % len(self.events)) + choice
        place: int = (self.node["taker"].item() - seat) % len(self.events)
        return HIDDEN_CARD + place - 1 if place else OWN_CARD + choice

    def _next_round(self) -> "Moment":
        stories = tuple(f"{self.story(seat)}{self._score()}\n" for seat in range(len(self.events)))
        choices = self.round.choices + self.choices
        return self._dealing(self.round._replace(node=self.node, choices=choices, stories=stories))

    def _score(self) -> str:
        return f"; scores {self.node['scores'][0, : len(self.events)].tolist()}"

    def options(self) -> list[int]:
        """The legal actions, or the cards that chance may give."""
        return members_of(self.node["offered"].item() or self.node["legal"].item())

    def story(self, seat: int) -> str:
        """All that a seat has seen in the match, with a line for each round."""
        told = ", ".join([_NAMES[event] for event in self.events[seat] + self.unfinished[seat]])
        return (
            self.round.stories[seat]
            + told
            + (self._score() if self.player == tree.TERMINAL else "")
        )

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
        rules, scores, _, earlier, _ = self.round
        return replayed, (rules.to_dict(), scores, earlier + self.choices)


def replayed(rules: dict[str, Any], scores: tuple[int, ...], choices: bytes) -> Moment:
    return reduce(Moment.after, choices, Moment.first(Rules(**rules), scores))


def fitting_choices(round_: Round, seat: int, events: tuple[int, ...], seed: int) -> list[int]:
    """The actions and cards of a random round in which that seat sees these events."""
    seen = [
        (event - ACTION) % NUM_ACTIONS if event < TURNED_UP else (event - TURNED_UP) % NUM_CARDS
        for event in events
        if event < HIDDEN_CARD
    ]
    hidden = sum(HIDDEN_CARD <= event < RESHUFFLE for event in events)
    if any(
        TURNED_UP <= event < OWN_CARD for event in events
    ):  # No event tells of the others' hands.
        hidden += round_.rules.hand_size * (round_.rules.num_players - 1)
    guesses, path = np.zeros((2, hidden), np.int64), np.empty(len(seen) + hidden, np.int64)
    nodes, seeds = round_.node.repeat(3), np.array([seed], np.uint64)
    if not resampling.resample(nodes, seat, np.array(seen, np.int64), guesses, seeds, path):
        raise ValueError("No round under these rules fits these events.")
    return list(path[path != NONE].tolist())
