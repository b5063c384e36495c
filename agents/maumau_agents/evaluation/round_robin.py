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
from ..players.loading.factory import AgentFactory
from .playing.entrants import Agents
from .playing.schedule import OnError, Run
from .playing.scores import Score, Table
from .playing.seating import seat_orders
from .results import Tournament, keeping
from .statistics.figures import Rating, Result, result_of
from .statistics.ratings import rate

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
    save_matches: str | os.PathLike[str] | None = None,
) -> Tournament:
    """Play all against all, and rate them. `greedy`, the anchor, joins unless it is among them.

    Every two agents share a table in at least `matches` matches. A folder of bots stands for
    each of them. `on_error` is "forfeit" by default if there is a time limit, and else "raise". The
    rest is as in `evaluate`.
    """
    if on_error is None:
        on_error = "raise" if move_seconds is None else "forfeit"
    run = Run(rules, matches, seed, executor, on_error, move_seconds, progress, save_matches)
    field = run.roster.enter(agents, "agents", folders=True)
    if not any(map(_is_anchor, field)):
        field += run.roster.enter(ANCHOR, "anchor")
    if not 2 <= len(field) <= MAX_AGENTS:
        raise ValueError(
            f"A tournament needs 2 to {MAX_AGENTS} agents, {ANCHOR} included, not {len(field):,}."
        )
    circles = seat_orders(len(field), run.rules.num_players)
    tables = _tables(field, circles, run.matches)

    def finished(ratings: Sequence[Rating] = ()) -> Tournament:
        results, failures = _results(field, run.scores), run.log.failures()
        return Tournament(run.setup, list(ratings), results, failures, bool(ratings))

    with keeping(finished):
        run.play(tables)
        return finished(_ratings(field, circles, run))


def _is_anchor(agent: AgentFactory) -> bool:
    return agent.builtin and agent.full_name == ANCHOR


def _tables(field: list[AgentFactory], circles: list[tuple[int, ...]], matches: int) -> list[Table]:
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
        tables.append(Table(tuple(field[agent] for agent in present), seatings, own))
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
