"""What the scores say about an agent, and about the difference between two."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from .._util.stats import Interval, interval
from .matchups import Score, count_rounds
from .playing import bookkeeping as books

AGENT, OPPONENT = 0, 1  # Their places at a table of `evaluate`.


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

    Example:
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
    """From each table at which two agents met, with the index of each of them there."""
    table, first, second = meetings[0][0].table, *meetings[0][1:]
    agent, opponent, replays = table.agents[first], table.agents[second], len(table.seatings)
    deals = np.sum([histogram(score.wins[own], replays) for score, own, _ in meetings], axis=0)
    by_seat = np.sum([score.tallies[own] for score, own, _ in meetings], axis=0)
    theirs = np.sum([score.tallies[other] for score, _, other in meetings], axis=(0, 1))
    tally = by_seat.sum(axis=0)
    matches = int(deals.sum()) * replays
    seat_wins, seat_matches = by_seat[:, books.WINS], by_seat[:, books.MATCHES]
    # An agent with two places at a table has each seat twice in a deal. It still counts once.
    seat_deals = np.stack([seat_matches - seat_wins, seat_wins], 1) * deals.sum() / seat_matches[0]

    def ratio(part: int, whole: int) -> float:
        return float(tally[part] / max(tally[whole], 1))

    return Result(
        agent=agent.name,
        opponent=opponent.name,
        agent_full_name=agent.full_name,
        opponent_full_name=opponent.full_name,
        players=len(by_seat),
        matches=matches,
        deals=int(deals.sum()),
        wins=int(tally[books.WINS]),
        win_rate=int(tally[books.WINS]) / matches,
        ci95=interval(deals),
        win_rate_by_seat=tuple((seat_wins / seat_matches).tolist()),
        ci95_by_seat=tuple(map(interval, seat_deals)),
        points_per_round=ratio(books.POINTS, books.ROUNDS),
        decisions=int(tally[books.CHOICES]),
        calls=int(tally[books.CALLS]),
        missed_calls=int(tally[books.MISSED_CALLS]),
        catches=int(tally[books.CATCHES]),
        missed_catches=int(tally[books.MISSED_CATCHES]),
        deferred_share=ratio(books.DEFERRALS, books.ANSWERS),
        forfeits=int(tally[books.FORFEITS]),
        opponent_missed_calls=int(theirs[books.MISSED_CALLS]),
        opponent_forfeits=int(theirs[books.FORFEITS]),
        seconds_per_decision=ratio(books.SECONDS, books.TIMED_CHOICES),
        replies=int(tally[books.REPLIES]),
        unusable_replies=int(tally[books.UNUSABLE_REPLIES]),
        fallbacks=int(tally[books.FALLBACKS]),
        **count_rounds(score for score, _, _ in meetings),
    )


def difference_of(first: Score, second: Score) -> Difference:
    replays = len(first.table.seatings)
    leads = first.wins[AGENT] + replays - second.wins[AGENT]  # Shifted, to stay unsigned.
    return Difference(
        agent=first.table.agents[AGENT].name,
        other=second.table.agents[AGENT].name,
        opponent=first.table.agents[OPPONENT].name,
        difference=(int(leads.sum()) - first.table.matches) / first.table.matches,
        ci95=interval(histogram(leads, 2 * replays), -1, 1),
    )


def histogram(values: NDArray[np.uint8], most: int) -> list[int]:
    """As `np.bincount`, which would make a copy eight times the size."""
    return [int(np.count_nonzero(values == value)) for value in range(most + 1)]
