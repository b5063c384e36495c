"""How far an agent is from perfect play: the exact `best_response` to its `policy`."""

import time
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from maumau_env import Positions, Rules, RulesLike

from ..._util.progress import Progress, progress_meter
from ..._util.signals import interruptible
from ...play_loop import Isolation
from ...players.loading.factory import AgentLike, factory_for, rules_for
from ...reporting import Column, Report, Reportable, Table, duration
from .best_response import BestResponse, branches
from .policy import Policy as Policy

JSON_VERSION = 1
ONE_DEAL: dict[str, Any] = {"target_score": 1, "max_redeals": 0}
MAX_SIZE = 1e11  # A larger tree would take hours.
BEYOND_COUNTING = 1e300
SAMPLE = 128  # The positions at each depth from which the size is estimated.
PARTS = 100  # Of the work, as progress counts it.


@dataclass(frozen=True)
class Exploitability(Reportable):
    """What a best response with perfect recall wins against an agent.

    Attributes:
        agent: Its name, and in `full_name` with its version.
        win_rates: The best response's, by its seat: first the one that begins.
        tree_size: An estimate of the positions that a plain walk of the tree would visit.
        positions: Those that the solver visited, in so many `seconds`.

    Examples:
        >>> result = exploitability("random", "tiny")
        >>> round(result.nash_conv, 3), round(result.exploitability, 3)
        (1.258, 0.629)
    """

    agent: str
    full_name: str
    rules: Rules
    win_rates: tuple[float, float]
    tree_size: float
    positions: int
    seconds: float

    @property
    def win_rate(self) -> float:
        """The mean over both seats; 0.5 against a perfect player."""
        return sum(self.win_rates) / 2

    @property
    def nash_conv(self) -> float:
        """What the two seats together gain by a best response, with returns of 1 and -1."""
        return 2 * sum(self.win_rates) - 2

    @property
    def exploitability(self) -> float:
        """NashConv / 2, the figure that OpenSpiel and most papers give under this name."""
        return self.nash_conv / 2

    def to_dict(self) -> dict[str, Any]:
        fields = vars(self) | {"rules": self.rules.to_dict(), "win_rates": list(self.win_rates)}
        derived = {key: getattr(self, key) for key in ("win_rate", "nash_conv", "exploitability")}
        return {"format": "maumau exploitability", "version": JSON_VERSION} | fields | derived

    def report(self) -> Report:
        columns = [
            Column("agent"),
            *(Column(key, "{:.4%}".format) for key in ("beginning", "dealing", "win_rate")),
            Column("nash_conv", "{:.6f}".format, "NashConv"),
            Column("exploitability", "{:.6f}".format),
        ]
        row = self.to_dict() | {"beginning": self.win_rates[0], "dealing": self.win_rates[1]}
        note = (
            "These figures are exact. Against a perfect player the win rate is 50%. "
            f"The walk took {duration(self.seconds)} and {self.positions:,} positions, "
            f"for a tree of about {self.tree_size:.0e}."
        )
        table = Table("What the best response wins", columns, [row], note)
        headline = f"The best response wins {self.win_rate:.2%} of its games against {self.agent}."
        return Report("Exact exploitability", headline, [table], method=self.rules.describe())


@interruptible()
def exploitability(
    agent: AgentLike,
    rules: RulesLike = None,
    *,
    max_size: float = MAX_SIZE,
    move_seconds: float | None = None,
    in_process: bool = False,
    progress: Progress = False,
) -> Exploitability:
    """Compute the exact best response to an agent, in a small game such as `tiny` or `small`.

    Args:
        agent: One that has `probabilities`, or always plays the same move in a position.
        rules: Of two players and one deal: `target_score=1` and `max_redeals=0`. By default those
            that the agent was trained under.
        max_size: A game whose tree is estimated at more positions is refused at once.
        move_seconds: A bot's time for one choice, by default a minute.
        in_process: Run a bot file in this process and without a limit, for a debugger.
        progress: A flag, or a function of (finished, total).

    Returns:
        The best response's `win_rate`, and the agent's `nash_conv` and `exploitability`.

    Examples:
        >>> round(exploitability("greedy", "tiny").win_rate, 4)
        0.6819
    """
    began, factory = time.perf_counter(), factory_for(agent)
    rules = rules_for([factory], rules)
    if rules.num_players != 2:
        raise ValueError(f"An exact best response needs num_players=2, not {rules.num_players}.")
    if not max_size > 0:
        raise ValueError(f"max_size must be above 0, not {max_size}.")
    policy = Policy(factory, rules, Isolation(move_seconds, in_process))
    with closing(policy), progress_meter(progress, PARTS, "parts") as show:
        size = _checked_size(policy, rules, max_size)
        done = 0.0

        def report(share: float) -> None:
            nonlocal done
            done += share / 2
            show(round(PARTS * done))

        responses = [BestResponse(policy, seat, report) for seat in range(2)]
        start = Positions(rules, policy.history)
        first, second = (response.win_rate(start) for response in responses)
    positions = sum(response.positions_seen for response in responses)
    full_name, seconds = factory.under(rules).full_name, time.perf_counter() - began
    return Exploitability(factory.name, full_name, rules, (first, second), size, positions, seconds)


def _checked_size(policy: Policy, rules: Rules, max_size: float) -> float:
    """The size comes first, since for a full deck no other change of the rules would help."""
    one_deal = replace(rules, **ONE_DEAL)
    size = sum(_tree_size(policy, one_deal, responder) for responder in range(2))
    if size > max_size:
        about = f"about {size:.0e}" if size < BEYOND_COUNTING else f"more than {BEYOND_COUNTING}"
        raise ValueError(
            f"This game is too large to solve exactly: one round against {policy.name} has "
            f"{about} positions, and the limit is {max_size:.0e}. Try the preset small."
        )
    if wrong := rules.changes(one_deal):
        needs = "; ".join(f"{field}={ONE_DEAL[field]}, not {wrong[field]}" for field in wrong)
        raise ValueError(f"An exact best response needs a game of one deal: {needs}.")
    return size


def _tree_size(policy: Policy, rules: Rules, responder: int) -> float:
    """The positions, none merged, that a best response in this seat can meet.

    It is Knuth's estimate: each depth is as much wider than the last as a sample has branches.
    """
    rng = np.random.default_rng(0)
    positions, width, size = Positions(rules, policy.history), 1.0, 0.0
    while len(positions) and size < BEYOND_COUNTING:
        size += width
        ways = branches(positions, responder, policy)
        width *= len(ways.row) / len(positions)
        sample = rng.permutation(len(ways.row))[:SAMPLE]
        positions = positions.after(ways.row[sample], ways.choice[sample])
    return size
