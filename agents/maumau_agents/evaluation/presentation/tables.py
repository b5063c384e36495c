"""A run's figures as sheets, for the terminal and the page alike."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import fields

from ...reporting.formats import duration, percent, points, span
from ...reporting.tables import Column, Estimate, Plot, Sheet, label
from ..playing.schedule import Setup
from ..statistics.figures import Difference, Rating, Result

PLOTTED_ELO, PLOTTED_ROWS = 800, 30

_AGENT, _AGAINST = Column("agent"), Column("opponent", heading="against")


def win_rates(results: Sequence[Result], setup: Setup) -> Sheet:
    columns = (
        *(_AGENT, _AGAINST, Column("win_rate", percent)),
        *(Column("ci95", span(percent), "95% interval"), Column("matches", "{:,}".format)),
        Column("win_rate_by_seat", lambda rates: " / ".join(map(percent, rates)), "by seat"),
    )
    rates = [
        Estimate(label("{} against {}", r.agent, r.opponent), r.win_rate, r.ci95) for r in results
    ]
    even = 1 / setup.rules.num_players
    note, plot = f"An equal player wins {even:.1%}.", Plot(rates, even, "matches won, %", 100)
    return Sheet("Win rates", columns, list(map(vars, results)), note, plot)


def differences(pairs: Sequence[Difference]) -> Sheet:
    columns = (
        *(_AGENT, Column("other", heading="minus"), _AGAINST, Column("difference", points)),
        Column("ci95", span(points), "95% interval"),
        Column("ci95", lambda ends: "no" if ends[0] <= 0 <= ends[1] else "yes", "clear"),
    )
    pattern = "{} minus {}" + ", against {}" * (len({each.opponent for each in pairs}) > 1)
    leads = [
        Estimate(label(pattern, d.agent, d.other, d.opponent), d.difference, d.ci95) for d in pairs
    ]
    plot = Plot(leads, 0, "percentage points", 100) if len(leads) <= PLOTTED_ROWS else None
    note = "In percentage points, paired by deal. Clear: the interval excludes zero."
    return Sheet("Differences", columns, list(map(vars, pairs)), note, plot)


def ratings(rated: Sequence[Rating], worst: Mapping[str, Result]) -> Sheet:
    # One agent that never wins would squeeze all the others into a dot.
    near = [each for each in rated if abs(each.rating) <= PLOTTED_ELO]
    shown = [
        Estimate(label("{}", r.agent), r.rating, r.ci95) for r in (near if near[1:] else rated)
    ]
    beyond = f" ({len(rated) - len(shown)} off the scale)" * (len(shown) < len(rated))
    plot = Plot(shown, 0, f"Elo points above greedy{beyond}")
    columns = (
        *(_AGENT, Column("rating", _elo), Column("ci95", span(_elo), "95% interval")),
        Column("worst", lambda result: _with_margin(result, "%"), "worst result"),
        Column("against"),
    )
    rows = [vars(r) | {"worst": worst[r.agent], "against": worst[r.agent].opponent} for r in rated]
    note = "Elo points above greedy. 100 points more win 64% of the matches between two."
    return Sheet("Ratings", columns, rows, note, plot)


def cross_table(results: Sequence[Result], rated: Sequence[Rating], setup: Setup) -> Sheet:
    names = dict.fromkeys(each.agent for each in rated or results)
    places = {name: str(place) for place, name in enumerate(names, 1)}
    rows: dict[str, dict[str, object]] = {n: {"place": places[n], "agent": n} for n in names}
    for result in results:
        rows[result.agent][places[result.opponent]] = result
    even = 1 / min(len(setup.agents), setup.rules.num_players)
    met = [
        Column(at, _with_margin, shade=lambda r: r.win_rate / even - 1) for at in places.values()
    ]
    note = (
        "The row's win rate in percent where it met the column, with its 95% margin, "
        f"over at least {min((result.matches for result in results), default=0):,} matches."
    )
    return Sheet("Cross table", [Column("place", heading=""), _AGENT, *met], [*rows.values()], note)


def conduct(results: Sequence[Result]) -> Sheet:
    """One row for each agent, over all its opponents. Shares do not mind a match seen twice."""
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for result in results:
        figures = {key: each for key, each in vars(result).items() if isinstance(each, int | float)}
        figures["points_a_round"] = result.points_per_round * result.matches
        figures["deferred"] = result.deferred_share * result.decisions
        figures["time_a_decision"] = result.seconds_per_decision * result.decisions
        totals[result.agent].update(figures)
    wholes = {
        Column("points_a_round", "{:.1f}".format): "matches",
        Column("missed_calls", _share): "calls",
        Column("missed_catches", _share): "catches",
        Column("deferred", _share): "decisions",
        Column("forfeits", _share): "matches",
        Column("time_a_decision", duration): "decisions",
    }
    rows = [
        {"agent": name}
        | {c.key: total[c.key] / max(total[whole], 1) for c, whole in wholes.items()}
        for name, total in totals.items()
    ]
    return Sheet("Play", [_AGENT, *wholes], rows)


def every_figure(results: Sequence[Result], rated: Sequence[Rating] = ()) -> Sheet:
    """For a spreadsheet: a row for each pairing, with the agent's rating if it has one."""
    by_agent = {each.agent: {"rating": each.rating, "rating_ci95": each.ci95} for each in rated}
    keys = [field.name for field in fields(Result) if field.name != "ci95_by_seat"]
    rows = [vars(result) | by_agent.get(result.agent, {}) for result in results]
    return Sheet("Results", list(map(Column, [*keys, "rating", "rating_ci95"])), rows)


def _with_margin(result: Result, unit: str = "") -> str:
    margin = max(abs(end - result.win_rate) for end in result.ci95)
    return f"{100 * result.win_rate:.1f}{unit} ±{100 * margin:.1f}"


def _share(share: float) -> str:
    return percent(share) if share else "0"


def _elo(rating: float) -> str:
    return f"{round(rating):+}" if round(rating) else "0"
