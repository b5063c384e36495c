"""A bot's departures from the guide's play, summed by kind.

Wherever its move differs from the guide's, both are tried in a few sampled games. One such cost is
mostly noise, but unbiased, since no maximum is taken. So the costs can be summed, and in matches
against the guide they come to the gap between the two players' win rates.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from heapq import nlargest
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from maumau_env import Record, records_to_arrays, view

from ..._util.seeds import derive_seed
from ..._util.stats import Interval
from .decision import Decision, judge
from .guide import Guide
from .kinds import kind_of
from .noise import mean_interval

SAMPLES = 8  # For each differing move.
SHOWN = 10  # The habits that get an example.
CANDIDATES, CANDIDATE_SAMPLES = 8, 48  # An example is the costliest of these, on a second look.


class Example(NamedTuple):
    record: Record
    seat: int
    decision: Decision


@dataclass(frozen=True)
class Habit:
    kind: str
    per_match: float  # How often it happens.
    cost: float  # In the chance to win a match, beside the guide's moves. Below zero it is a gain.
    ci95: Interval
    example: Example | None = field(repr=False)  # For the costliest habits.


class _Departure(NamedTuple):
    """A move that the guide would not have made."""

    cost: float
    record: Record
    seat: int
    move: int
    guide_action: int


class Tally:
    """The costs of one bot's departures from the guide, by kind and deal."""

    def __init__(self, guide: Guide, name: str) -> None:
        self._guide, self._name = guide, name
        self.matches = 0
        self._deals: set[int] = set()
        self._counts: Counter[str] = Counter()
        self.costs: dict[str, dict[int, float]] = defaultdict(lambda: defaultdict(float))
        self._worst: dict[str, list[_Departure]] = defaultdict(list)

    def add(self, records: Sequence[Record]) -> None:
        for kind, departure in list(self._departures(records)):  # All of them count, or none.
            self._counts[kind] += 1
            self.costs[kind][departure.record.seed] += departure.cost
            self._worst[kind] = nlargest(CANDIDATES, [*self._worst[kind], departure], itemgetter(0))
        self._deals |= {record.seed for record in records}
        self.matches += len(records)

    def _departures(self, records: Sequence[Record]) -> Iterator[tuple[str, _Departure]]:
        guide, seed = self._guide, derive_seed(self._guide.seed, "habits", self.matches)
        if not any(record.moves for record in records):
            return
        moves = records_to_arrays(records)
        seats = np.array([(record.players or ()).index(self._name) for record in records])
        own = (moves["seat"] == seats[moves["match"]]) & (moves["mask"].sum(axis=1) > 1)
        rows = np.flatnonzero(own)
        if not len(rows):
            return
        advised = guide.choose(moves["observation"][rows], moves["mask"][rows], seed)
        pairs = np.column_stack([advised, moves["action"][rows]])
        rows, pairs = rows[pairs[:, 0] != pairs[:, 1]], pairs[pairs[:, 0] != pairs[:, 1]]
        if not len(rows):
            return
        seen, masks, matches = (moves[key][rows] for key in ("observation", "mask", "match"))
        costs = guide.leads(seen, masks, pairs, SAMPLES, seed)
        indices = rows - np.searchsorted(moves["match"], matches)
        for at, (better, played) in enumerate(pairs.tolist()):
            kind = kind_of(view(guide.rules, seen[at], masks[at]), played, better)
            record, seat = records[matches[at]], int(seats[matches[at]])
            yield kind, _Departure(costs[at], record, seat, int(indices[at]), better)

    def per_match(self, kinds: Collection[str]) -> tuple[float, Interval]:
        """The cost of these kinds together. The unit of its interval is the deal."""
        by_deal = [sum(self.costs[kind].get(deal, 0) for kind in kinds) for deal in self._deals]
        costs = np.array(by_deal) * len(self._deals) / self.matches
        return float(costs.mean()), mean_interval(costs)

    def habits(self) -> list[Habit]:
        costs = {kind: self.per_match([kind]) for kind in self.costs}
        kinds = sorted(costs, key=lambda kind: -costs[kind][0])
        shown = [kind for kind in kinds[:SHOWN] if costs[kind][0] > 0]
        return [
            Habit(
                kind,
                self._counts[kind] / self.matches,
                *costs[kind],
                self._example(self._worst[kind]) if kind in shown else None,
            )
            for kind in kinds
        ]

    def _example(self, candidates: Sequence[_Departure]) -> Example:
        games = [(each.record.game(each.move), each.seat) for each in candidates]
        seen = np.array([game.observe(seat) for game, seat in games])
        masks = np.array([game.action_mask(seat) for game, seat in games])
        pairs = np.array([(each.guide_action, each.record.moves[each.move]) for each in candidates])
        seed = derive_seed(self._guide.seed, "example")
        worst = int(self._guide.leads(seen, masks, pairs, CANDIDATE_SAMPLES, seed).argmax())
        game, seat = games[worst]
        return Example(
            candidates[worst].record, seat, judge(self._guide, game, int(pairs[worst, 1]))
        )
