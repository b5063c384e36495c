"""`tournament`: all against all, with ratings."""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import Executor
from itertools import combinations, permutations

import numpy as np

from maumau_env import RulesLike

from .._util.progress import Progress
from .._util.seeds import derive_seed
from .._util.signals import interruptible
from ..play_loop import Isolation
from ..players.loading.factory import AgentFactory
from .matchups import GREEDY, AgentRegistry, Agents, Matchup, Score
from .metrics import Rating, Result, result_of
from .ratings import rate
from .results import Tournament
from .schedule import OnError, Options, Schedule
from .storage import MatchSink

MAX_AGENTS = 100
MOST_FOR_EVERY_GROUP = 7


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
    in_process: bool = False,
    progress: Progress = False,
    save_matches: MatchSink = None,
    checkpoint: str | os.PathLike[str] | None = None,
    resume: bool = False,
) -> Tournament:
    """Play all against all, and rate them. `greedy`, the anchor, joins unless it is among them.

    Args:
        agents: As in `evaluate`, like the other arguments. A folder of bots stands for each.
        matches: Every two agents share a table in at least so many.
        on_error: By default "forfeit" if `move_seconds` is set, and else "raise". Then the others
            finish their pairings first, and the `BotError` has a note for each further culprit.

    Returns:
        The ratings, the best first, and a `Result` for each pair in both orders.

    Example:
        >>> [rating.agent for rating in tournament(["random", "expert"], matches=400).ratings]
        ['expert', 'greedy', 'random']
    """
    if on_error is None:
        on_error = "raise" if move_seconds is None else "forfeit"
    isolation = Isolation(move_seconds, in_process)
    options = Options(
        rules,
        matches,
        seed,
        executor,
        on_error,
        isolation,
        progress,
        save_matches,
        checkpoint,
        resume,
    )
    registry = AgentRegistry()
    field = registry.enter(agents, "agents", folders=True)
    if not any(map(_is_anchor, field)):
        field += registry.enter(GREEDY, "anchor")
    if not 2 <= len(field) <= MAX_AGENTS:
        raise ValueError(
            f"A tournament needs 2 to {MAX_AGENTS} agents, greedy included, not {len(field):,}."
        )
    schedule = Schedule(registry, options, play_on=True)
    field = [agent.under(schedule.rules) for agent in field]
    orders = seat_orders(len(field), schedule.rules.num_players)

    def finished(ratings: Sequence[Rating] = ()) -> Tournament:
        results, summary = _results(field, schedule.scores), schedule.summary(bool(ratings))
        return Tournament(list(ratings), results, registry.left_out, **summary)

    with schedule.play(_matchups(field, orders, options.matches), finished):
        return finished(_ratings(field, orders, schedule))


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
        Rating(agent.name, value, (low, high))
        for agent, value, (low, high) in zip(
            field, values.tolist(), intervals.tolist(), strict=True
        )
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
