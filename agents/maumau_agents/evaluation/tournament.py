"""`tournament`: all against all, with ratings."""

import math
from collections import Counter, defaultdict
from concurrent.futures import Executor
from dataclasses import asdict, dataclass
from itertools import combinations, permutations
from typing import Any

import numpy as np

from maumau_env import RulesLike

from .._util.seeds import derive_seed
from .._util.signals import interruptible
from ..players.loading.factory import AgentFactory
from ..reporting import Report, Table
from . import report
from .matchups import GREEDY, AgentRegistry, Agents, Matchup, Score
from .metrics import Rating, Result, result_of
from .ratings import circles_in, rate
from .schedule import OnError, Options, Schedule

MAX_AGENTS = 100
MOST_FOR_EVERY_GROUP = 7


@dataclass
class Tournament(report.Measurement):
    """Ratings and pairings. The other attributes are those of an `Evaluation`.

    Attributes:
        ratings: Each agent's `rating` and `ci95` in Elo points above `greedy`, the best first.
            There are none unless the tournament is `complete`.
        results: A `Result` for each pair, in both orders.
        left_out: Each entry of a folder of bots that is no agent, with the reason.

    Examples:
        >>> table = tournament(["random"], matches=20)
        >>> table.ratings[0].agent, table.worst["random"].opponent
        ('greedy', 'greedy')
    """

    ratings: list[Rating]
    results: list[Result]
    left_out: dict[str, str]

    @property
    def worst(self) -> dict[str, Result]:
        """Each agent's lowest win rate."""
        ascending = sorted(self.results, key=lambda result: result.win_rate)
        return {result.agent: result for result in reversed(ascending)}

    @property
    def circles(self) -> list[tuple[str, ...]]:
        """In each, every agent clearly beats the next, and the last the first."""
        return circles_in(self.results)

    def __bool__(self) -> bool:
        return bool(self.results)

    def report(self) -> Report:
        tables = [
            report.ratings(self.ratings, self.worst, self.results),
            report.cross_table(self.results, self.ratings, self.setup),
            report.conduct(self.results),
        ]
        cautions = [f"{entry} is left out: {reason}" for entry, reason in self.left_out.items()]
        cautions += [
            f"The results go round in a circle: {one} beats {', which beats '.join([*rest, one])}. "
            "One rating cannot show that, so read the cross table."
            for one, *rest in self.circles
        ]
        return self._as_report("tournament", tables, self.results, cautions)

    def to_dict(self) -> dict[str, Any]:
        return self._as_dict(
            "tournament",
            ratings=[*map(asdict, self.ratings)],
            results=[*map(asdict, self.results)],
            worst_opponents={agent: result.opponent for agent, result in self.worst.items()},
            circles=self.circles,
            left_out=self.left_out,
        )

    def spreadsheet(self) -> Table:
        return report.every_figure(self.results, self.ratings)


@interruptible()
def tournament(
    agents: Agents,
    rules: RulesLike = None,
    matches: int = 10_000,
    seed: int | None = 0,
    executor: Executor | None = None,
    *,
    on_error: OnError | None = None,
    **options: Any,
) -> Tournament:
    """Play all against all, and rate them. `greedy`, the anchor, joins unless it is among them.

    Args:
        agents: As in `evaluate`. A folder of bots stands for each.
        matches: Every two agents share a table in at least so many.
        on_error: By default "forfeit" if `move_seconds` is set, and else "raise". Then the others
            finish their pairings first, and the `BotError` has a note for each further culprit.
        **options: These and the other arguments are those of `evaluate`.

    Returns:
        The ratings, the best first, and a `Result` for each pair in both orders.

    Examples:
        >>> [rating.agent for rating in tournament(["random", "expert"], matches=400).ratings]
        ['expert', 'greedy', 'random']
    """
    if on_error is None:
        on_error = "raise" if options.get("move_seconds") is None else "forfeit"
    registry = AgentRegistry()
    field = registry.enter(agents, "agents", folders=True)
    if not any(map(_is_anchor, field)):
        field += registry.enter(GREEDY, "anchor")
    if not 2 <= len(field) <= MAX_AGENTS:
        raise ValueError(
            f"A tournament needs 2 to {MAX_AGENTS} agents, greedy included, not {len(field):,}."
        )
    shared = Options(executor, on_error, **options)
    schedule = Schedule(registry, rules, matches, seed, shared, play_on=True)
    field = [agent.under(schedule.rules) for agent in field]
    orders = seat_orders(len(field), schedule.rules.num_players)

    def summarize(complete: bool) -> Tournament:
        ratings = _ratings(field, orders, schedule) if complete else []
        results = _results(field, schedule.scores)
        return Tournament(ratings, results, registry.left_out, **schedule.summary(complete))

    return schedule.play(_matchups(field, orders, schedule.matches), summarize)


def _is_anchor(agent: AgentFactory) -> bool:
    return agent.builtin and agent.full_name == "greedy"


def _matchups(
    field: list[AgentFactory], orders: list[tuple[int, ...]], matches: int
) -> list[Matchup]:
    """Each table has deals of its own, and turns one seat further for each replay of them."""
    shared = Counter(pair for order in orders for pair in combinations(sorted(set(order)), 2))
    seats = len(orders[0])
    deals = math.ceil(matches / (min(shared.values()) * seats))
    matchups = []
    for number, order in enumerate(orders):
        present = sorted(set(order))
        places = tuple(map(present.index, order))
        seatings = tuple(places[turn:] + places[:turn] for turn in range(seats))
        own = range(number * deals, (number + 1) * deals)
        matchups.append(Matchup(tuple(field[agent] for agent in present), seatings, own))
    return matchups


def _results(field: list[AgentFactory], scores: list[Score]) -> list[Result]:
    met = defaultdict(list)
    for score in scores:
        for (own, agent), (other, opponent) in permutations(enumerate(score.matchup.agents), 2):
            met[agent.name, opponent.name].append((score, own, other))
    pairs = permutations([agent.name for agent in field], 2)
    return [result_of(met[pair]) for pair in pairs if pair in met]


def _ratings(
    field: list[AgentFactory], orders: list[tuple[int, ...]], schedule: Schedule
) -> list[Rating]:
    seats = np.array([np.bincount(order, minlength=len(field)) for order in orders], np.float64)
    anchor = list(map(_is_anchor, field)).index(True)
    deals = [score.wins for score in schedule.scores]
    values, intervals = rate(seats, deals, anchor, derive_seed(schedule.seed, "bootstrap"))
    ratings = [
        Rating(agent.name, float(value), (float(low), float(high)))
        for agent, value, (low, high) in zip(field, values, intervals, strict=True)
    ]
    return sorted(ratings, key=lambda rating: -rating.rating)


def seat_orders(agents: int, seats: int) -> list[tuple[int, ...]]:
    """The tables: each group in every order round the table, since neighbours matter."""
    return [
        (first, *order)
        for first, *others in groups(agents, seats)
        for order in permutations(others)
    ]


def groups(agents: int, seats: int) -> list[tuple[int, ...]]:
    """The agents that play together, in ascending order. Every two agents meet somewhere."""
    everyone = range(agents)
    if agents < seats:
        doubled = combinations(everyone, seats - agents)
        return [tuple(sorted((*everyone, *again))) for again in doubled]
    if seats == 2 or agents <= MOST_FOR_EVERY_GROUP:
        return list(combinations(everyone, seats))
    # Every group would be far too many. So a few patterns go round a circle of the agents.
    turned = (
        tuple(sorted((place + turn) % agents for place in pattern))
        for pattern in _patterns(agents, seats)
        for turn in everyone
    )
    return list(dict.fromkeys(turned))


def _patterns(agents: int, seats: int) -> list[list[int]]:
    """Places on the circle, such that each distance occurs, and all about equally often."""
    used: Counter[int] = Counter()
    patterns = []

    def distances(place: int, pattern: list[int]) -> Counter[int]:
        return Counter(sign * (place - other) % agents for other in pattern for sign in (1, -1))

    def crowding(place: int, pattern: list[int]) -> int:
        return sum(count**2 for count in (used + distances(place, pattern)).values())

    while len(used) < agents - 1:
        pattern = [0]
        while len(pattern) < seats:
            _, place = min((crowding(at, pattern), at) for at in range(agents) if at not in pattern)
            used.update(distances(place, pattern))
            pattern.append(place)
        patterns.append(pattern)
    return patterns
