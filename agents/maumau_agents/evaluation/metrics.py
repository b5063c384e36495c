"""What the scores say about an agent, and about the difference between two."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from .._util.stats import Interval, interval
from .matchups import Score, count_rounds

AGENT, OPPONENT = 0, 1  # Their places in a matchup of `evaluate`.


@dataclass(frozen=True)
class Result:
    """How `agent` did against `opponent`. Equal results may differ in their timing.

    Attributes:
        win_rate: The share of the `matches` that it won, with its 95% interval in `ci95`.
        decisions: Its steps with more than one legal action.
        calls: The times that one was due; it got `missed_calls` wrong. So with `catches`.
        deferred_share: The decisions that a function left to `greedy`.
        forfeits: The matches that it lost by a failure.
        replies: Those of a `TextAgent`, as are `unusable_replies` and `fallbacks`.
        rounds: All that were played to their end. `endgame_rounds` of them reached the endgame,
            and in `blocked_rounds` nobody went out.

    Examples:
        >>> (result,) = evaluate("random", matches=100)
        >>> result.agent, result.opponent, result.deals
        ('random', 'greedy', 50)
    """

    agent: str
    opponent: str
    agent_full_name: str
    opponent_full_name: str
    players: int
    matches: int
    deals: int
    wins: int
    win_rate: float
    ci95: Interval
    win_rate_by_seat: tuple[float, ...]
    ci95_by_seat: tuple[Interval, ...]
    points_per_round: float
    decisions: int
    calls: int
    missed_calls: int
    catches: int
    missed_catches: int
    deferred_share: float
    forfeits: int
    opponent_missed_calls: int
    opponent_forfeits: int
    seconds_per_decision: float = field(compare=False)
    replies: int
    unusable_replies: int
    fallbacks: int
    rounds: int
    endgame_rounds: int
    blocked_rounds: int


@dataclass(frozen=True)
class Difference:
    """The win rate of `agent` minus that of `other`, on the same deals against `opponent`."""

    agent: str
    other: str
    opponent: str
    difference: float
    ci95: Interval


@dataclass(frozen=True)
class Rating:
    """Elo points above the anchor, `greedy`."""

    agent: str
    rating: float
    ci95: Interval


def result_of(meetings: Sequence[tuple[Score, int, int]]) -> Result:
    """From each matchup in which two agents met, with the index of each of them there."""
    matchup, first, second = meetings[0][0].matchup, *meetings[0][1:]
    agent, opponent, replays = matchup.agents[first], matchup.agents[second], len(matchup.seatings)
    histogram = np.sum([_histogram(score.wins[own], replays) for score, own, _ in meetings], axis=0)
    deals, nothing = int(histogram.sum()), Counter[str]()
    by_seat = [
        sum((score.counts[own][seat] for score, own, _ in meetings), nothing)
        for seat in range(replays)
    ]
    ours = sum(by_seat, nothing)
    theirs = sum((seat for score, _, other in meetings for seat in score.counts[other]), nothing)
    rates = [seat["wins"] / seat["matches"] for seat in by_seat]
    counted = "wins", "calls", "missed_calls", "catches", "missed_catches", "forfeits"
    counted_by_itself = "replies", "unusable_replies", "fallbacks"
    return Result(
        agent=agent.name,
        opponent=opponent.name,
        agent_full_name=agent.full_name,
        opponent_full_name=opponent.full_name,
        players=replays,
        matches=deals * replays,
        deals=deals,
        win_rate=ours["wins"] / (deals * replays),
        ci95=interval(histogram),
        win_rate_by_seat=tuple(rates),
        # An agent with two places at a table has each seat twice in a deal. It still counts once.
        ci95_by_seat=tuple(interval([deals * (1 - rate), deals * rate]) for rate in rates),
        points_per_round=ours["points"] / max(ours["rounds"], 1),
        decisions=ours["choices"],
        deferred_share=ours["deferrals"] / max(ours["answers"], 1),
        opponent_missed_calls=theirs["missed_calls"],
        opponent_forfeits=theirs["forfeits"],
        seconds_per_decision=ours["seconds"] / max(ours["timed_choices"], 1),
        **{key: int(ours[key]) for key in counted + counted_by_itself},
        **count_rounds(score for score, _, _ in meetings),
    )


def difference_of(first: Score, second: Score) -> Difference:
    replays = len(first.matchup.seatings)
    leads = first.wins[AGENT] + replays - second.wins[AGENT]  # Shifted, to stay unsigned.
    return Difference(
        agent=first.matchup.agents[AGENT].name,
        other=second.matchup.agents[AGENT].name,
        opponent=first.matchup.agents[OPPONENT].name,
        difference=(int(leads.sum()) - first.matchup.matches) / first.matchup.matches,
        ci95=interval(_histogram(leads, 2 * replays), -1, 1),
    )


def _histogram(values: NDArray[np.uint8], most: int) -> list[int]:
    """As `np.bincount`, which would make a copy eight times the size."""
    return [int(np.count_nonzero(values == value)) for value in range(most + 1)]
