"""How a player goes about its rounds, in figures and in words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from maumau_env import DRAW, NUM_CARDS, OBSERVATION_FIELDS, Record, Rules, records_to_arrays


@dataclass(frozen=True)
class Style:
    matches: int
    manner: str
    hand: float  # Its mean number of cards, at its moves.
    long_hand: float  # It holds no more at nine moves in ten.
    free_draws: float  # How often it draws, of the turns in which it could play and owes nothing.
    round_steps: float

    @classmethod
    def of(cls, player: str, records: Sequence[Record]) -> Self:
        rows = records_to_arrays(records)
        seats = np.array([(record.players or ()).index(player) for record in records])
        own = rows["seat"] == seats[rows["match"]]
        seen, masks, actions = (rows[name][own] for name in ("observation", "mask", "action"))
        hands = seen[:, OBSERVATION_FIELDS["hand"]].sum(axis=1)
        owing = seen[:, OBSERVATION_FIELDS["owing"].start] != 0
        free = (masks[:, DRAW] != 0) & masks[:, :NUM_CARDS].any(axis=1) & ~owing
        rounds = sum(record.game().rounds_played for record in records)
        hand, long_hand = float(hands.mean()), float(np.quantile(hands, 0.9))
        return cls(
            matches=len(records),
            manner=manner_of(records[0].rules, hand, long_hand),
            hand=hand,
            long_hand=long_hand,
            free_draws=float((actions[free] == DRAW).sum() / max(free.sum(), 1)),
            round_steps=len(own) / rounds,
        )

    def __str__(self) -> str:
        return (
            f"It {self.manner}: it holds {self.hand:.0f} on average, "
            f"and {self.long_hand:.0f} or more at one move in ten. "
            f"Where it could play, it draws {self.free_draws:.0%} of the time. "
            f"A round takes {self.round_steps:.0f} steps (from {self.matches} matches)."
        )


def manner_of(rules: Rules, hand: float, long_hand: float) -> str:
    if hand <= rules.hand_size:
        return "keeps its hand short"
    return "hoards cards" if long_hand >= len(rules.cards) / 2 else "keeps a long hand"
