"""A whole run: as a report for people, and as JSON."""

import json
import platform
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any, Protocol

from maumau_env import OBSERVATION_VERSION, PRESETS, format_rule

from ...reporting.tables import Column, Report, Sheet
from ..playing.entrants import Entrant
from ..playing.failures import Failure
from ..playing.schedule import Setup
from ..statistics.figures import Result
from . import cautions
from .tables import conduct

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


def json_of(kind: str, run: Finished, **figures: Any) -> str:
    head = {"format": f"maumau {kind}", "version": JSON_VERSION, "complete": run.complete}
    setup = vars(run.setup) | {"rules": run.setup.rules.to_dict(), "versions": _versions()}
    return (
        json.dumps(head | setup | figures | {"failures": run.failures}, indent=2, default=vars)
        + "\n"
    )


def report_of(
    kind: str,
    run: Finished,
    results: Sequence[Result],
    sheets: Sequence[Sheet],
    circles: Sequence[Sequence[str]] = (),
) -> Report:
    shown = [sheet for sheet in (*sheets, conduct(results)) if sheet.rows]
    forfeits = cautions.forfeits(run.failures)
    notes = [
        *cautions.circles(circles),
        *cautions.missed_calls(results, run.setup),
        *cautions.unusable_replies(results),
        *cautions.unfamiliar_rules(run.setup),
        *forfeits,
    ]
    appendix = [_provenance(run.setup)]
    return Report(f"Mau Mau {kind}", _headline(run), shown, notes, _METHOD, appendix, forfeits)


def _headline(run: Finished) -> str:
    rules = run.setup.rules
    presets = (
        name for name, preset in PRESETS.items() if {*rules.changes(preset)} <= {"num_players"}
    )
    changes = {key: value for key, value in rules.changes().items() if key != "num_players"}
    table = next((f"{name} rules" for name in presets), _listed(changes))
    stopped = "" if run.complete else ". Stopped early: these are the finished pairings"
    return f"{rules.num_players} players, {table}, seed {run.setup.seed}{stopped}"


def _listed(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={format_rule(value)}" for key, value in settings.items())


def _provenance(setup: Setup) -> Sheet:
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
    return Sheet("To repeat this run", [Column("agent"), Column("identity")], agents, note)


def _identity(agent: Entrant) -> str:
    identity = f"SHA-256 {agent.sha256}" if agent.sha256 else agent.full_name
    if agent.weights_sha256 in (None, agent.sha256):
        return identity
    return f"{identity}, weights {agent.weights_sha256}"


def _versions() -> dict[str, str | int]:
    packages = {name: version(name) for name in ("maumau", "numpy", "numba")}
    return {**packages, "python": platform.python_version(), "observation": OBSERVATION_VERSION}
