"""A run's figures as tables, and the words around them."""

import json
import platform
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import fields
from importlib.metadata import version
from typing import Any, Protocol

from maumau_env import OBSERVATION_VERSION, PRESETS, format_rule

from ..reporting import (
    Column,
    Estimate,
    Plot,
    Report,
    Table,
    duration,
    label,
    percent,
    points,
    span,
)
from .matchups import AgentInfo
from .metrics import Difference, Rating, Result
from .playing.failures import Failure
from .schedule import Setup

JSON_VERSION = 1

_METHOD = (
    "Each deal is replayed with the agents in every seat. "
    "The intervals are 95% intervals with the deal as their unit."
)


class Finished(Protocol):
    @property
    def setup(self) -> Setup: ...
    @property
    def failures(self) -> list[Failure]: ...
    @property
    def complete(self) -> bool: ...


def dict_of(kind: str, run: Finished, **figures: Any) -> dict[str, Any]:
    head = {"format": f"maumau {kind}", "version": JSON_VERSION, "complete": run.complete}
    setup = vars(run.setup) | {"rules": run.setup.rules.to_dict(), "versions": _versions()}
    plain: dict[str, Any] = json.loads(
        json.dumps(head | setup | figures | {"failures": run.failures}, default=vars)
    )
    return plain


def report_of(
    kind: str,
    run: Finished,
    results: Sequence[Result],
    tables: Sequence[Table],
    found: Sequence[Sequence[str]] = (),
) -> Report:
    shown = [table for table in (*tables, conduct(results)) if table.rows]
    lost = forfeits(run.failures)
    notes = [
        *circles(found),
        *missed_calls(results, run.setup),
        *unusable_replies(results),
        *unfamiliar_rules(run.setup),
        *lost,
    ]
    if not run.complete:
        notes.insert(0, "Stopped early: these are only the finished pairings.")
    appendix = [_provenance(run.setup)]
    return Report(f"Mau Mau {kind}", _headline(run), shown, notes, _METHOD, appendix, lost)


def _headline(run: Finished) -> str:
    rules = run.setup.rules
    presets = (
        name for name, preset in PRESETS.items() if {*rules.changes(preset)} <= {"num_players"}
    )
    changes = {key: value for key, value in rules.changes().items() if key != "num_players"}
    table = next((f"{name} rules" for name in presets), _listed(changes))
    return f"{rules.num_players} players, {table}, seed {run.setup.seed}"


def _listed(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={format_rule(value)}" for key, value in settings.items())


def _provenance(setup: Setup) -> Table:
    agents = [{"agent": each.name, "identity": _identity(each)} for each in setup.agents]
    given = {
        "seed": setup.seed,
        "matches": setup.matches,
        "on_error": setup.on_error,
        "move_seconds": setup.move_seconds,
    }
    settings = _listed(given | setup.rules.to_dict())
    software = ", ".join(f"{name} {version}" for name, version in _versions().items())
    note = f"Settings: {settings}. Versions: {software}."
    return Table("To repeat this run", [Column("agent"), Column("identity")], agents, note)


def _identity(agent: AgentInfo) -> str:
    identity = f"SHA-256 {agent.sha256}" if agent.sha256 else agent.full_name
    if agent.weights_sha256 in (None, agent.sha256):
        return identity
    return f"{identity}, weights {agent.weights_sha256}"


def _versions() -> dict[str, str | int]:
    packages = {name: version(name) for name in ("maumau", "numpy", "numba")}
    return {**packages, "python": platform.python_version(), "observation": OBSERVATION_VERSION}


PLOTTED_ELO, PLOTTED_ROWS = 800, 30

_AGENT, _AGAINST = Column("agent"), Column("opponent", heading="against")


def win_rates(results: Sequence[Result], setup: Setup) -> Table:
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
    return Table("Win rates", columns, list(map(vars, results)), note, plot)


def differences(pairs: Sequence[Difference]) -> Table:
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
    return Table("Differences", columns, list(map(vars, pairs)), note, plot)


def ratings(rated: Sequence[Rating], worst: Mapping[str, Result]) -> Table:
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
    return Table("Ratings", columns, rows, note, plot)


def cross_table(results: Sequence[Result], rated: Sequence[Rating], setup: Setup) -> Table:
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
    return Table("Cross table", [Column("place", heading=""), _AGENT, *met], [*rows.values()], note)


def conduct(results: Sequence[Result]) -> Table:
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
    return Table("Play", [_AGENT, *wholes], rows)


def every_figure(results: Sequence[Result], rated: Sequence[Rating] = ()) -> Table:
    """For a spreadsheet: a row for each pairing, with the agent's rating if it has one."""
    by_agent = {each.agent: {"rating": each.rating, "rating_ci95": each.ci95} for each in rated}
    keys = [field.name for field in fields(Result) if field.name != "ci95_by_seat"]
    rows = [vars(result) | by_agent.get(result.agent, {}) for result in results]
    return Table("Results", list(map(Column, [*keys, "rating", "rating_ci95"])), rows)


def _with_margin(result: Result, unit: str = "") -> str:
    margin = max(abs(end - result.win_rate) for end in result.ci95)
    return f"{100 * result.win_rate:.1f}{unit} ±{100 * margin:.1f}"


def _share(share: float) -> str:
    return percent(share) if share else "0"


def _elo(rating: float) -> str:
    return f"{round(rating):+}" if round(rating) else "0"


def circles(found: Sequence[Sequence[str]]) -> list[str]:
    return [
        f"The results go round in a circle: {one} beats {', which beats '.join([*others, one])}. "
        "One rating cannot show that, so read the cross table."
        for one, *others in found
    ]


def missed_calls(results: Sequence[Result], setup: Setup) -> list[str]:
    silent = [result.agent for result in results if result.missed_calls]
    silent += [result.opponent for result in results if result.opponent_missed_calls]
    coin_flippers = {agent.name for agent in setup.agents if agent.full_name == "random"}
    names = [name for name in dict.fromkeys(silent) if name not in coin_flippers]
    missed = (
        f"{', '.join(names)} missed calls. With one card left, say MAU, or MAU_MAU for a Jack. "
        "A player who does not is caught, and one who never does loses every match."
    )
    return [missed] * bool(names)


def unusable_replies(results: Sequence[Result]) -> list[str]:
    """As shares, since with more seats a match is among the results of each opponent."""
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for each in results:
        totals[each.agent].update(
            replies=each.replies,
            bad=each.unusable_replies,
            lost=each.fallbacks,
            choices=each.decisions,
        )
    return [
        f"{agent} named no legal move in {percent(total['bad'] / max(total['replies'], 1))} of "
        f"its replies, and {percent(total['lost'] / max(total['choices'], 1))} of its choices were "
        "made at random."
        for agent, total in totals.items()
        if total["bad"]
    ]


def unfamiliar_rules(setup: Setup) -> list[str]:
    return [
        f"{agent.name} was not trained for these rules ({', '.join(agent.unfamiliar_rules)})."
        for agent in setup.agents
        if agent.unfamiliar_rules
    ]


def forfeits(failures: Sequence[Failure]) -> dict[str, str]:
    """Each agent's together, with where it first happened."""
    order = list(dict.fromkeys(failure.agent for failure in failures))
    return {
        f"Forfeit: {each.agent} {each.reason} That cost it {each.count:,} "
        f"{'match' if each.count == 1 else 'matches'}.": f"The first: {each.position}"
        for each in sorted(failures, key=lambda failure: order.index(failure.agent))
    }
