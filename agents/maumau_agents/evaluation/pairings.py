"""`evaluate`: each agent against each opponent, all on the same deals."""

import math
import os
from concurrent.futures import Executor
from itertools import combinations

from maumau_env import Rules

from .intervals import interval
from .progress import Progress
from .results import Difference, Evaluation, Setup, histogram, keeping, result_of
from .schedule import Agents, OnError, Run, Score, Table

AGENT, OPPONENT = 0, 1


def evaluate(
    agents: Agents,
    against: Agents = ("greedy",),
    rules: Rules | None = None,
    matches: int = 10_000,
    seed: int | None = 0,
    executor: Executor | None = None,
    *,
    on_error: OnError = "raise",
    progress: Progress = False,
    save_matches: str | os.PathLike[str] | None = None,
) -> Evaluation:
    """Play each agent against copies of each opponent, replaying every deal from every seat.

    `agents` and `against` are lists of agents, or mappings from names to agents. `matches` is the
    total for one pairing, rounded up to whole deals. The results do not depend on `executor`.
    `progress` is a flag, or a function of (finished, total). `save_matches` names a folder.

    A bot's mistake raises `BotError`, or under `on_error="forfeit"` loses it that match.
    """
    run = Run(rules, matches, seed, executor, on_error, progress, save_matches)
    candidates, opponents = run.enter(agents, "agents"), run.enter(against, "against")
    seats = range(run.rules.num_players)
    seatings = tuple(tuple(AGENT if seat == own else OPPONENT for seat in seats) for own in seats)
    deals = range(math.ceil(run.matches / len(seats)))
    tables = [Table((one, other), seatings, deals) for one in candidates for other in opponents]

    def finished() -> Evaluation:
        results = Evaluation(result_of([(score, AGENT, OPPONENT)]) for score in run.scores)
        results.setup, results.complete = Setup.of(run), len(run.scores) == len(tables)
        results.failures = list(run.failures.values())
        results.differences = [
            _difference(*pair)
            for first in range(len(opponents))
            for pair in combinations(run.scores[first :: len(opponents)], 2)
        ]
        return results

    with keeping(finished):
        run.play(tables)
    return finished()


def _difference(first: Score, second: Score) -> Difference:
    replays = len(first.table.seatings)
    leads = first.wins[AGENT] + replays - second.wins[AGENT]  # Shifted, to stay unsigned.
    return Difference(
        agent=first.table.agents[AGENT].name,
        other=second.table.agents[AGENT].name,
        opponent=first.table.agents[OPPONENT].name,
        difference=(int(leads.sum()) - first.table.matches) / first.table.matches,
        ci95=interval(histogram(leads, 2 * replays), -1, 1),
    )
