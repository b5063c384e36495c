"""How a player goes about its rounds, in figures and in words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from maumau_env import DRAW, NUM_CARDS, OBSERVATION_FIELDS, Record, records_to_arrays


@dataclass(frozen=True)
class Style:
    matches: int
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
        return cls(
            matches=len(records),
            hand=float(hands.mean()),
            long_hand=float(np.quantile(hands, 0.9)),
            free_draws=float((actions[free] == DRAW).sum() / max(free.sum(), 1)),
            round_steps=len(own) / rounds,
        )

    def __str__(self) -> str:
        manner = "hoards cards" if self.long_hand >= NUM_CARDS / 2 else "keeps its hand short"
        return (
            f"It {manner}: it holds {self.hand:.0f} on average, and {self.long_hand:.0f} or more "
            f"at one move in ten. Where it could play, it draws {self.free_draws:.0%} of the time. "
            f"A round takes {self.round_steps:.0f} steps (from {self.matches} matches)."
        )
