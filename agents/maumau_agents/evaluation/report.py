"""A run's figures as tables, and what a reader must know before trusting them."""

import platform
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from importlib.metadata import version
from typing import Any

from maumau_env import OBSERVATION_VERSION, PRESETS, __version__, format_rule

from .._util.stats import excludes_zero
from ..players.errors import Failure
from ..reporting import (
    NOTABLE_BLOCKED_SHARE,
    Column,
    Report,
    Reportable,
    Table,
    blocked_note,
    duration,
    percent,
    points,
    span,
)
from ..reporting.plots import Plot
from .matchups import AgentInfo, Setup
from .metrics import Rating, Result

JSON_VERSION = 2
PLOTTED_ELO, PLOTTED_ROWS = 800, 30

AGENT, AGAINST = Column("agent"), Column("opponent", heading="against")
WIN_RATE = Column("win_rate", percent), Column("ci95", span(percent), "95% interval")


@dataclass(kw_only=True, eq=False, repr=False)
class Measurement(Reportable):
    """What all measurements by play have in common."""

    setup: Setup
    complete: bool
    failures: list[Failure]
    rounds: int
    endgame_rounds: int
    blocked_rounds: int

    def _as_dict(self, kind: str, **figures: Any) -> dict[str, Any]:
        return {
            "format": f"maumau {kind}",
            "version": JSON_VERSION,
            "complete": self.complete,
            **asdict(self.setup),
            "rules": self.setup.rules.to_dict(),
            "versions": _versions(),
            "rounds": self.rounds,
            "endgame_rounds": self.endgame_rounds,
            "blocked_rounds": self.blocked_rounds,
            "cautions": list(self.report().cautions),
            **figures,
            "failures": [asdict(failure) for failure in self.failures],
        }

    def _as_report(
        self, kind: str, tables: Sequence[Table], results: Sequence[Result], cautions: Sequence[str]
    ) -> Report:
        forfeits = _forfeits(self.failures)
        stopped = [] if self.complete else ["Stopped early: only these pairings were finished."]
        return Report(
            title=f"Mau Mau {kind}",
            headline=_headline(self.setup),
            tables=[table for table in tables if table.rows],
            cautions=[*stopped, *cautions, *_cautions(results, self.setup), *forfeits],
            method="Each deal is replayed with the agents in every seat. "
            "The intervals are 95% intervals with the deal as their unit.",
            appendix=[_provenance(self.setup)],
            details=forfeits,
        )


def row_of(result: Any) -> dict[str, Any]:
    return dict(vars(result)) | {"blocked_share": result.blocked_rounds / max(result.rounds, 1)}


def blocked_column(rows: Sequence[Mapping[str, Any]]) -> list[Column]:
    """A column for the rows' `blocked_share`, if that of any is worth a mention."""
    notable = any(row["blocked_share"] > NOTABLE_BLOCKED_SHARE for row in rows)
    return [Column("blocked_share", percent, "rounds blocked")] if notable else []


def win_rates(results: Sequence[Result], setup: Setup) -> Table:
    rows, even = [*map(row_of, results)], 1 / setup.rules.num_players
    seats = Column("win_rate_by_seat", lambda rates: " / ".join(map(percent, rates)), "by seat")
    columns = AGENT, AGAINST, *WIN_RATE, Column("matches", "{:,}".format), seats
    plot = Plot(rows, "win_rate", "{agent} against {opponent}", even, "matches won, %")
    note = f"An equal player wins {even:.1%}."
    return Table("Win rates", [*columns, *blocked_column(rows)], rows, note, plot)


def differences(pairs: Sequence[Any], first: Column, second: str, note: str) -> Table:
    """`first` and `second` are the columns of the two names."""
    rows, label = [*map(vars, pairs)], f"{{{first.key}}} minus {{{second}}}"
    if len({pair.opponent for pair in pairs}) > 1:
        label += ", against {opponent}"
    columns = [
        first,
        Column(second, heading="minus"),
        AGAINST,
        Column("difference", points),
        Column("ci95", span(points), "95% interval"),
        Column("ci95", lambda ci95: "yes" if excludes_zero(ci95) else "no", "clear"),
    ]
    plot = Plot(rows, "difference", label, 0, "percentage points")
    note += " Clear: the interval excludes zero."
    return Table("Differences", columns, rows, note, plot if len(rows) <= PLOTTED_ROWS else None)


def ratings(
    rated: Sequence[Rating], worst: Mapping[str, Result], results: Sequence[Result]
) -> Table:
    # One agent that never wins would squeeze all the others into a dot.
    near = [rating for rating in rated if abs(rating.rating) <= PLOTTED_ELO]
    shown = near if len(near) > 1 else rated
    axis = "Elo points above greedy"
    if len(shown) < len(rated):
        axis += f" ({len(rated) - len(shown)} off the scale)"
    plot = Plot([*map(vars, shown)], "rating", "{agent}", 0, axis, scale=1)
    shares = _shares_by_agent(results)
    rows = [
        shares[r.agent] | vars(r) | {"worst": worst[r.agent], "opponent": worst[r.agent].opponent}
        for r in rated
    ]
    columns = [
        AGENT,
        Column("rating", _elo),
        Column("ci95", span(_elo), "95% interval"),
        Column("worst", lambda result: _with_margin(result, "%"), "worst result"),
        AGAINST,
    ]
    note = "Elo points above greedy. 100 points more win 64% of the matches between two."
    return Table("Ratings", columns + blocked_column(rows), rows, note, plot)


def cross_table(results: Sequence[Result], rated: Sequence[Rating], setup: Setup) -> Table:
    names = dict.fromkeys(entry.agent for entry in rated or results)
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
    most = max(results, key=lambda result: row_of(result)["blocked_share"], default=None)
    if most and (blocked := blocked_note(most.blocked_rounds, most.rounds)):
        note += f" At most, between {most.agent} and {most.opponent}, {blocked}"
    return Table("Cross table", [Column("place", heading=""), AGENT, *met], [*rows.values()], note)


def conduct(results: Sequence[Result]) -> Table:
    shares = "missed_calls", "missed_catches", "deferred", "forfeits"
    columns = [
        AGENT,
        Column("points_a_round", "{:.1f}".format),
        *(Column(key, lambda share: percent(share) if share else "0") for key in shares),
        Column("time_a_decision", duration),
    ]
    return Table("Play", columns, [*_shares_by_agent(results).values()])


def every_figure(results: Sequence[Result], rated: Sequence[Rating] = ()) -> Table:
    """For a spreadsheet: a row for each pairing, with the agent's rating if it has one."""
    by_agent = {r.agent: {"rating": r.rating, "rating_ci95": r.ci95} for r in rated}
    keys = [field.name for field in fields(Result) if field.name != "ci95_by_seat"]
    rows = [row_of(result) | by_agent.get(result.agent, {}) for result in results]
    return Table("Results", [*map(Column, [*keys, "blocked_share", "rating", "rating_ci95"])], rows)


def _shares_by_agent(results: Sequence[Result]) -> dict[str, dict[str, Any]]:
    """Over all its opponents. With more seats a match is seen twice, which shares do not mind."""
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for result in results:
        counts: dict[str, Any] = {key: n for key, n in vars(result).items() if isinstance(n, int)}
        counts["points"] = result.points_per_round * result.rounds
        counts["deferred"] = result.deferred_share * result.decisions
        counts["seconds"] = result.seconds_per_decision * result.decisions
        totals[result.agent].update(counts)
    ratios = {
        "points_a_round": ("points", "rounds"),
        "blocked_share": ("blocked_rounds", "rounds"),
        "missed_calls": ("missed_calls", "calls"),
        "missed_catches": ("missed_catches", "catches"),
        "deferred": ("deferred", "decisions"),
        "forfeits": ("forfeits", "matches"),
        "time_a_decision": ("seconds", "decisions"),
        "unusable": ("unusable_replies", "replies"),
        "fallbacks": ("fallbacks", "decisions"),
    }
    return {
        agent: {"agent": agent}
        | {key: total[part] / max(total[whole], 1) for key, (part, whole) in ratios.items()}
        for agent, total in totals.items()
    }


def _with_margin(result: Result, unit: str = "") -> str:
    margin = max(abs(end - result.win_rate) for end in result.ci95)
    return f"{percent(result.win_rate)[:-1]}{unit} ±{percent(margin)[:-1]}"


def _elo(rating: float) -> str:
    return f"{round(rating):+}" if round(rating) else "0"


def _cautions(results: Sequence[Result], setup: Setup) -> Iterator[str]:
    silent = [result.agent for result in results if result.missed_calls]
    silent += [result.opponent for result in results if result.opponent_missed_calls]
    coin_flippers = {agent.name for agent in setup.agents if agent.full_name == "random"}
    if names := [name for name in dict.fromkeys(silent) if name not in coin_flippers]:
        yield (
            f"{', '.join(names)} missed calls. With one card left, say MAU, or MAU_MAU for a Jack. "
            "A player who does not is caught, and one who never does loses every match. "
            "For an agent that was trained without calls, with_routine(agent) makes them."
        )
    for name, shares in _shares_by_agent(results).items():
        if shares["unusable"]:
            yield (
                f"{name} named no legal move in {percent(shares['unusable'])} of its replies, "
                f"and {percent(shares['fallbacks'])} of its choices were made at random."
            )
    for agent in setup.agents:
        if unfamiliar := ", ".join(agent.unfamiliar_rules):
            yield f"{agent.name} was not trained for these rules ({unfamiliar})."


def _forfeits(failures: Sequence[Failure]) -> dict[str, str]:
    """Each agent's together, with where it first happened."""
    order = [failure.agent for failure in failures]
    notes = {}
    for failure in sorted(failures, key=lambda failure: order.index(failure.agent)):
        cost = "1 match" if failure.count == 1 else f"{failure.count:,} matches"
        caution = f"Forfeit: {failure.agent} {failure.reason} That cost it {cost}."
        notes[caution] = f"The first: {failure.position}"
    return notes


def _headline(setup: Setup) -> str:
    rules = setup.rules
    presets = (
        name for name, preset in PRESETS.items() if {*rules.changes(preset)} <= {"num_players"}
    )
    changes = {key: value for key, value in rules.changes().items() if key != "num_players"}
    table = next((f"{name} rules" for name in presets), _listed(changes))
    return f"{rules.num_players} players, {table}, seed {setup.seed}"


def _provenance(setup: Setup) -> Table:
    agents = [{"agent": agent.name, "identity": _identity(agent)} for agent in setup.agents]
    given = {key: value for key, value in vars(setup).items() if key not in ("rules", "agents")}
    software = ", ".join(f"{name} {version}" for name, version in _versions().items())
    note = f"Settings: {_listed(given | setup.rules.to_dict())}. Versions: {software}."
    return Table("To repeat this run", [AGENT, Column("identity")], agents, note)


def _versions() -> dict[str, str | int]:
    packages = {"maumau": __version__} | {name: version(name) for name in ("numpy", "numba")}
    return {**packages, "python": platform.python_version(), "observation": OBSERVATION_VERSION}


def _listed(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={format_rule(value)}" for key, value in settings.items())


def _identity(agent: AgentInfo) -> str:
    identity = f"SHA-256 {agent.sha256}" if agent.sha256 else agent.full_name
    if agent.weights_sha256 in (None, agent.sha256):
        return identity
    return f"{identity}, weights {agent.weights_sha256}"
