"""How far an agent is from perfect play, exactly."""

import time

from maumau_env import Positions, Rules, RulesLike, as_rules

from ..._util.progress import Progress, progress_meter
from ..._util.signals import interruptible
from ...players.loading.factory import AgentLike
from .best_response import BestResponse
from .result import Exploitability
from .size import BEYOND_COUNTING, tree_size
from .strategy import Strategy

MAX_SIZE = 1e11  # A larger tree would take hours.
PARTS = 100  # Of the work, as progress counts it.


@interruptible()
def exploitability(
    agent: AgentLike,
    rules: RulesLike = None,
    *,
    max_size: float = MAX_SIZE,
    progress: Progress = False,
) -> Exploitability:
    """The exact best response to an agent, for two players and one round.

    The agent has `probabilities`, or always plays the same move in a position. A game whose tree
    is estimated at more than `max_size` positions is refused.
    """
    began, rules = time.perf_counter(), as_rules(rules)
    if rules.num_players != 2:
        raise ValueError(f"An exact best response needs num_players=2, not {rules.num_players}.")
    if not max_size > 0:
        raise ValueError(f"max_size must be above 0, not {max_size}.")
    strategy = Strategy(agent, rules)
    size = _checked_size(strategy, rules, max_size)
    with progress_meter(progress, PARTS, "parts") as show:
        done = 0.0

        def report(share: float) -> None:
            nonlocal done
            done += share / 2
            show(round(PARTS * done))

        responses = [BestResponse(strategy, seat, report) for seat in range(2)]
        first, second = (each.win_rate(Positions(rules, strategy.history)) for each in responses)
    positions = sum(each.positions_seen for each in responses)
    seconds = time.perf_counter() - began
    return Exploitability(strategy.name, rules, (first, second), size, positions, seconds)


def _checked_size(strategy: Strategy, rules: Rules, max_size: float) -> float:
    size = tree_size(strategy, as_rules(rules, target_score=1))
    if size > max_size:
        about = "more than" if size == BEYOND_COUNTING else "about"
        raise ValueError(
            f"This game is too large to solve exactly: one round against {strategy.name} has "
            f"{about} {size:.0e} positions, and the limit is {max_size:.0e}. Try the preset small."
        )
    if rules.target_score != 1:
        raise ValueError(
            f"An exact best response needs one round: target_score=1, not {rules.target_score}."
        )
    return size
