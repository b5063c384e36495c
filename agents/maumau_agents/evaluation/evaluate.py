"""`evaluate`: each agent against each opponent, all on the same deals."""

import math
from concurrent.futures import Executor
from itertools import combinations

from maumau_env import RulesLike

from .._util.progress import Progress
from .._util.signals import interruptible
from .matchups import GREEDY, AgentRegistry, Agents, Matchup
from .metrics import AGENT, OPPONENT, difference_of, result_of
from .results import Evaluation
from .schedule import OnError, Run, keeping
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
    progress: Progress = False,
    save_matches: MatchSink = None,
) -> Evaluation:
    """Play each agent against copies of each opponent, replaying every deal from every seat.

    `agents` and `against` are lists of agents, or mappings from names to agents. `matches` is the
    total for one pairing, rounded up to whole deals. The results do not depend on `executor`.
    `progress` is a flag, or a function of (finished, total). `save_matches` names a folder.

    A bot's mistake raises `BotError`, or under `on_error="forfeit"` loses it that match. So
    does taking more than `move_seconds` for a choice. With either argument, a bot that is named by
    its file or module plays in a process of its own, where a choice may take a minute by default.
    """
    registry = AgentRegistry()
    candidates, opponents = registry.enter(agents, "agents"), registry.enter(against, "against")
    run = Run(
        registry, rules, matches, seed, executor, on_error, move_seconds, progress, save_matches
    )
    candidates, opponents = ([f.under(run.rules) for f in side] for side in (candidates, opponents))
    seats = range(run.rules.num_players)
    seatings = tuple(tuple(AGENT if seat == own else OPPONENT for seat in seats) for own in seats)
    deals = range(math.ceil(run.matches / len(seats)))
    tables = [Matchup((one, other), seatings, deals) for one in candidates for other in opponents]

    def finished() -> Evaluation:
        return Evaluation(
            [result_of([(score, AGENT, OPPONENT)]) for score in run.scores],
            wins_by_deal=[score.wins[AGENT] for score in run.scores],
            differences=[
                difference_of(*pair)
                for first in range(len(opponents))
                for pair in combinations(run.scores[first :: len(opponents)], 2)
            ],
            **run.summary(len(run.scores) == len(tables)),
        )

    with keeping(finished):
        run.play(tables)
        return finished()
