"""A run's results as tables of plain text, which the terminal and the report both show."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field

from maumau_env import Rules

from .results import Evaluation, Interval, Result, Tournament

WIN_RATES, DIFFERENCES, RATINGS = "Win rates", "Differences", "Ratings"


@dataclass(frozen=True)
class Sheet:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    names: int  # How many columns, from the left, hold names rather than figures.
    note: str = ""
    leads: Mapping[tuple[int, int], float] = field(default_factory=dict)  # Shades, by row, column.


def _results_of(run: Evaluation | Tournament) -> Sequence[Result]:
    return run.results if isinstance(run, Tournament) else run


def headline(run: Evaluation | Tournament) -> str:
    rules, standard = asdict(run.setup.rules), asdict(Rules(run.setup.rules.num_players))
    changed = [f"{key}={value}".lower() for key, value in rules.items() if value != standard[key]]
    return (
        f"{run.setup.rules.num_players} players, {', '.join(changed) or 'standard rules'}, "
        f"seed {run.setup.seed}"
        + ("" if run.complete else ". Stopped early: these are the finished pairings")
    )


def sheets(run: Evaluation | Tournament) -> list[Sheet]:
    if isinstance(run, Tournament):
        tables = [_ratings(run), _cross_table(run), _conduct(run.results)]
    else:
        tables = [_win_rates(run), _differences(run), _conduct(run)]
    return [table for table in tables if table.rows]


def cautions(run: Evaluation | Tournament) -> list[str]:
    results = _results_of(run)
    silent = [result.agent for result in results if result.missed_calls]
    silent += [result.opponent for result in results if result.opponent_missed_calls]
    coin_flippers = {agent.name for agent in run.setup.agents if agent.full_name == "random"}
    names = [name for name in dict.fromkeys(silent) if name not in coin_flippers]
    missed = (
        f"{', '.join(names)} missed calls. With one card left, say MAU, or MAU_MAU for a Jack. "
        "A player who does not is caught, and one who never does loses every match."
    )
    return [missed] * bool(names) + [f"Forfeit: {failure}" for failure in run.failures]


def _win_rates(results: Evaluation) -> Sheet:
    players = results.setup.rules.num_players
    rows = [
        (
            *(result.agent, result.opponent, _percent(result.win_rate)),
            *(_span(result.ci95, _percent), f"{result.matches:,}"),
            " / ".join(map(_percent, result.win_rate_by_seat)),
        )
        for result in results
    ]
    header = "agent", "against", "win rate", "95% interval", "matches", "by seat"
    return Sheet(WIN_RATES, header, rows, 2, f"An equal player wins {1 / players:.1%}.")


def _differences(results: Evaluation) -> Sheet:
    rows = [
        (
            *(each.agent, each.other, each.opponent, f"{100 * each.difference:+.2f}"),
            _span(each.ci95, lambda end: f"{100 * end:+.2f}"),
            "yes" if each.ci95[0] > 0 or each.ci95[1] < 0 else "no",
        )
        for each in results.differences
    ]
    header = "agent", "minus", "against", "difference", "95% interval", "clear"
    note = "In percentage points, paired by deal. Clear: the interval excludes zero."
    return Sheet(DIFFERENCES, header, rows, 3, note)


def _ratings(tournament: Tournament) -> Sheet:
    rows = [(each.agent, _elo(each.rating), _span(each.ci95, _elo)) for each in tournament.ratings]
    note = "Elo points above greedy. 100 points more win 64% of the matches between two."
    return Sheet(RATINGS, ("agent", "rating", "95% interval"), rows, 1, note)


def _ranking(tournament: Tournament) -> list[str]:
    rated = [rating.agent for rating in tournament.ratings]
    return rated or list(dict.fromkeys(result.agent for result in tournament.results))


def _cross_table(tournament: Tournament) -> Sheet:
    names = _ranking(tournament)
    cells = {
        (result.agent, result.opponent): f"{100 * result.win_rate:.1f} ±{100 * _margin(result):.1f}"
        for result in tournament.results
    }
    rows = [
        (str(place), name, *(cells.get((name, other), "") for other in names))
        for place, name in enumerate(names, 1)
    ]
    fewest = min((result.matches for result in tournament.results), default=0)
    note = (
        "The row's win rate in percent where it met the column, with its 95% margin, "
        f"over at least {fewest:,} matches."
    )
    even = 1 / min(len(tournament.setup.agents), tournament.setup.rules.num_players)
    leads = {
        (names.index(result.agent), 2 + names.index(result.opponent)): result.win_rate / even - 1
        for result in tournament.results
    }
    return Sheet("Cross table", ("", "agent", *(row[0] for row in rows)), rows, 2, note, leads)


def _margin(result: Result) -> float:
    return max(abs(end - result.win_rate) for end in result.ci95)


def _conduct(results: Sequence[Result]) -> Sheet:
    """One row for each agent, over all its opponents. Shares do not mind a match seen twice."""
    totals: dict[str, Counter[str]] = {}
    for result in results:
        figures = asdict(result)
        figures["points"] = result.points_per_round * result.matches
        figures["deferred"] = result.deferred_share * result.decisions
        figures["seconds"] = result.seconds_per_decision * result.decisions
        numbers = {key: each for key, each in figures.items() if isinstance(each, int | float)}
        totals.setdefault(result.agent, Counter()).update(numbers)
    rows = [
        (
            name,
            f"{total['points'] / total['matches']:.1f}",
            _share(total["missed_calls"], total["calls"]),
            _share(total["missed_catches"], total["catches"]),
            _share(total["deferred"], total["decisions"]),
            _share(total["forfeits"], total["matches"]),
            _duration(total["seconds"] / max(total["decisions"], 1)),
        )
        for name, total in totals.items()
    ]
    header = (
        *("agent", "points a round", "missed calls", "missed catches"),
        *("deferred", "forfeits", "time a decision"),
    )
    return Sheet("Play", header, rows, 1)


def _share(part: float, whole: float) -> str:
    return _percent(part / whole) if part else "0"


def _percent(share: float) -> str:
    """With enough digits that only none reads as 0% and only all as 100%."""
    rest = min(share, 1 - share)
    return f"{share:.{max(1, -math.floor(math.log10(200 * rest))) if rest > 0 else 1}%}"


def _duration(seconds: float) -> str:
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{seconds / size:.{2 if seconds < 10 * size else 0}f} {unit}"


def _elo(rating: float) -> str:
    return f"{round(rating):+}" if round(rating) else "0"


def _span(interval: Interval, show: Callable[[float], str]) -> str:
    return f"{show(interval[0])} to {show(interval[1])}"
