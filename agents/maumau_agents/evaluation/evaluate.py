"""`evaluate`: each agent against each opponent, all on the same deals."""

import math
import os
from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import asdict
from itertools import combinations, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maumau_env import RulesLike

from .._util.progress import Progress
from .._util.signals import interruptible
from ..reporting import Report, Table
from . import report
from .matchups import GREEDY, AgentRegistry, Agents, Matchup
from .metrics import AGENT, OPPONENT, Difference, Result, difference_of, result_of
from .schedule import OnError, Options, Schedule
from .storage import MatchSink


class Evaluation(list[Result], report.Measurement):
    """A list with each agent's `Result` against each opponent, agent by agent.

    Attributes:
        differences: Each agent's win rate minus each later one's, paired by deal.
        setup: The rules, the seed, and who played.
        complete: False for the `results` of a run that was stopped.
        failures: Each way in which an agent forfeited.
        rounds: All that were played to their end. `endgame_rounds` of them reached the endgame,
            and in `blocked_rounds` nobody went out.

    Examples:
        >>> results = evaluate(["expert", "random"], matches=200)
        >>> results.differences[0].ci95[0] > 0, results.rounds > 400
        (True, True)
        >>> results.to_csv().startswith("agent,opponent,")
        True
    """

    differences: list[Difference]
    wins_by_deal: list[NDArray[np.uint8]]  # For each result.

    def __init__(self, results: Iterable[Result] = (), **attributes: Any) -> None:
        super().__init__(results)
        vars(self).update(attributes)

    def report(self) -> Report:
        note = "In percentage points, paired by deal."
        leads = report.differences(self.differences, report.AGENT, "other", note)
        tables = report.win_rates(self, self.setup), leads, report.conduct(self)
        return self._as_report("evaluation", tables, self, [])

    def to_dict(self) -> dict[str, Any]:
        results, differences = [*map(asdict, self)], [*map(asdict, self.differences)]
        return self._as_dict("evaluation", results=results, differences=differences)

    def spreadsheet(self) -> Table:
        return report.every_figure(self)


@interruptible()
def evaluate(
    agents: Agents,
    against: Agents = (GREEDY,),
    rules: RulesLike = None,
    matches: int = 10_000,
    seed: int | None = 0,
    executor: Executor | None = None,
    *,
    on_error: OnError = "raise",
    move_seconds: float | None = None,
    in_process: bool = False,
    progress: Progress = False,
    save_matches: MatchSink = None,
    checkpoint: str | os.PathLike[str] | None = None,
    resume: bool = False,
) -> Evaluation:
    """Play each agent against copies of each opponent, replaying every deal from every seat.

    Args:
        agents: Anything that `make_agent` takes, a list of such, or a mapping from names to them.
        against: The opponents, likewise. Each fills all other seats in turn.
        rules: By default those of the trained runs that are named, or else the standard ones.
        matches: For each pairing, rounded up to whole deals.
        seed: Fixes the deals and the agents' chance. `None` draws one.
        executor: Plays the blocks of matches. The results do not depend on it.
        on_error: A bot's mistake raises `BotError`, or under "forfeit" loses it that match.
        move_seconds: A bot's time for one choice, by default a minute. A bot that is given as an
            object stays in our process and has no limit, unless this is set.
        in_process: Runs all Python bots in our process and without a limit, for a debugger.
        progress: A flag, or a function of (finished, total).
        save_matches: A folder for the records, or a function that gets each block's.
        checkpoint: A folder that keeps each finished block until the run is complete.
        resume: Goes on from what a stopped call has left in `checkpoint`.

    Returns:
        A list with a `Result` for each pairing. A `BotError` or an `Interrupted` carries the
        finished ones as its `results`.

    Examples:
        >>> (result,) = evaluate("expert", against="random", matches=200)
        >>> result.matches, result.ci95[0] > 0.9
        (200, True)
    """
    options = Options(
        executor, on_error, move_seconds, in_process, progress, save_matches, checkpoint, resume
    )
    registry = AgentRegistry()
    sides = registry.enter(agents, "agents"), registry.enter(against, "against")
    schedule = Schedule(registry, rules, matches, seed, options)
    candidates, opponents = ([agent.under(schedule.rules) for agent in side] for side in sides)
    seats = range(schedule.rules.num_players)
    seatings = tuple(tuple(AGENT if seat == own else OPPONENT for seat in seats) for own in seats)
    deals = range(math.ceil(schedule.matches / len(seats)))

    def summarize(complete: bool) -> Evaluation:
        scores = schedule.scores
        return Evaluation(
            [result_of([(score, AGENT, OPPONENT)]) for score in scores],
            wins_by_deal=[score.wins[AGENT] for score in scores],
            differences=[
                difference_of(*pair)
                for first in range(len(opponents))
                for pair in combinations(scores[first :: len(opponents)], 2)
            ],
            **schedule.summary(complete),
        )

    matchups = [Matchup(pair, seatings, deals) for pair in product(candidates, opponents)]
    return schedule.play(matchups, summarize)
