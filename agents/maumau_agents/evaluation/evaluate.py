"""`evaluate`: each agent against each opponent, all on the same deals."""

import math
import os
from concurrent.futures import Executor
from itertools import combinations, product

from maumau_env import RulesLike

from .._util.progress import Progress
from .._util.signals import interruptible
from ..play_loop import Isolation
from .matchups import GREEDY, AgentRegistry, Agents, Matchup
from .metrics import AGENT, OPPONENT, difference_of, result_of
from .results import Evaluation
from .schedule import OnError, Options, Schedule
from .storage import MatchSink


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

    Example:
        >>> (result,) = evaluate("expert", against="random", matches=200)
        >>> result.matches, result.ci95[0] > 0.9
        (200, True)
    """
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
    sides = registry.enter(agents, "agents"), registry.enter(against, "against")
    schedule = Schedule(registry, options)
    candidates, opponents = ([agent.under(schedule.rules) for agent in side] for side in sides)
    seats, scores = range(schedule.rules.num_players), schedule.scores
    seatings = tuple(tuple(AGENT if seat == own else OPPONENT for seat in seats) for own in seats)
    deals = range(math.ceil(options.matches / len(seats)))
    matchups = [Matchup(pair, seatings, deals) for pair in product(candidates, opponents)]

    def finished() -> Evaluation:
        return Evaluation(
            [result_of([(score, AGENT, OPPONENT)]) for score in scores],
            wins_by_deal=[score.wins[AGENT] for score in scores],
            differences=[
                difference_of(*pair)
                for first in range(len(opponents))
                for pair in combinations(scores[first :: len(opponents)], 2)
            ],
            **schedule.summary(complete=len(scores) == len(matchups)),
        )

    with schedule.play(matchups, finished):
        return finished()
