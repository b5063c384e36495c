"""`tournament`: all against all, with ratings."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import Executor
from itertools import combinations, permutations

import numpy as np

from maumau_env import RulesLike

from .._util.progress import Progress
from .._util.seeds import derive_seed
from .._util.signals import interruptible
from ..players.loading.factory import AgentFactory
from .matchups import GREEDY, AgentRegistry, Agents, Matchup, Score
from .metrics import Rating, Result, result_of
from .ratings import rate
from .results import Tournament
from .schedule import OnError, Run, keeping
from .storage import MatchSink

ANCHOR = "greedy"
MAX_AGENTS = 100


@interruptible()
def tournament(
    agents: Agents,
    rules: RulesLike = None,
    matches: int = 10_000,
    seed: int | None = 0,
    executor: Executor | None = None,
    *,
    on_error: OnError | None = None,
    move_seconds: float | None = None,
    progress: Progress = False,
    save_matches: MatchSink = None,
) -> Tournament:
    """Play all against all, and rate them. `greedy`, the anchor, joins unless it is among them.

    Every two agents share a table in at least `matches` matches. A folder of bots stands for
    each of them. `on_error` is "forfeit" by default if there is a time limit, and else "raise". The
    rest is as in `evaluate`.
    """
    if on_error is None:
        on_error = "raise" if move_seconds is None else "forfeit"
    registry = AgentRegistry()
    field = registry.enter(agents, "agents", folders=True)
    if not any(map(_is_anchor, field)):
        field += registry.enter(GREEDY, "anchor")
    run = Run(
        registry, rules, matches, seed, executor, on_error, move_seconds, progress, save_matches
    )
    field = [factory.under(run.rules) for factory in field]
    if not 2 <= len(field) <= MAX_AGENTS:
        raise ValueError(
            f"A tournament needs 2 to {MAX_AGENTS} agents, {ANCHOR} included, not {len(field):,}."
        )
    circles = seat_orders(len(field), run.rules.num_players)
    tables = _tables(field, circles, run.matches)

    def finished(ratings: Sequence[Rating] = ()) -> Tournament:
        results = _results(field, run.scores)
        return Tournament(list(ratings), results, registry.left_out, **run.summary(bool(ratings)))

    with keeping(finished):
        run.play(tables)
        return finished(_ratings(field, circles, run))


def _is_anchor(agent: AgentFactory) -> bool:
    return agent.builtin and agent.full_name == ANCHOR


def _tables(
    field: list[AgentFactory], circles: list[tuple[int, ...]], matches: int
) -> list[Matchup]:
    """Each table has deals of its own, and turns one seat further for each replay of them."""
    shared = Counter(pair for circle in circles for pair in combinations(sorted(set(circle)), 2))
    seats = len(circles[0])
    deals = math.ceil(matches / (min(shared.values()) * seats))
    tables = []
    for number, circle in enumerate(circles):
        present = sorted(set(circle))
        order = tuple(map(present.index, circle))
        seatings = tuple(order[turn:] + order[:turn] for turn in range(seats))
        own = range(number * deals, (number + 1) * deals)
        tables.append(Matchup(tuple(field[agent] for agent in present), seatings, own))
    return tables


def _results(field: list[AgentFactory], scores: list[Score]) -> list[Result]:
    met = defaultdict(list)
    for score in scores:
        for (own, agent), (other, opponent) in permutations(enumerate(score.table.agents), 2):
            met[agent.name, opponent.name].append((score, own, other))
    pairs = permutations([agent.name for agent in field], 2)
    return [result_of(met[pair]) for pair in pairs if pair in met]


def _ratings(field: list[AgentFactory], circles: list[tuple[int, ...]], run: Run) -> list[Rating]:
    seats = np.array([np.bincount(circle, minlength=len(field)) for circle in circles], np.float64)
    anchor = list(map(_is_anchor, field)).index(True)
    deals = [score.wins for score in run.scores]
    values, intervals = rate(seats, deals, anchor, derive_seed(run.seed, "bootstrap"))
    ratings = [
        Rating(agent.name, value, (low, high))
        for agent, value, (low, high) in zip(
            field, values.tolist(), intervals.tolist(), strict=True
        )
    ]
    return sorted(ratings, key=lambda rating: -rating.rating)


MOST_FOR_EVERY_GROUP = 7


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
