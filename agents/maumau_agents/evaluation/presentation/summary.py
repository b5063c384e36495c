"""A whole run: as a report for people, and as JSON."""

import json
import platform
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from typing import Any, Protocol

from maumau_env import OBSERVATION_VERSION, Rules

from ...reports.sheets import Column, Report, Sheet
from ..playing.arena import Failure
from ..playing.schedule import Setup
from ..statistics.figures import Result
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


def json_of(kind: str, run: Finished, **lists: Sequence[Any]) -> str:
    head = {"format": f"maumau {kind}", "version": JSON_VERSION, "complete": run.complete}
    entries = {key: list(map(asdict, lists[key])) for key in lists}
    failures = list(map(asdict, run.failures))
    whole = {**head, **asdict(run.setup), "versions": _versions(), **entries, "failures": failures}
    return json.dumps(whole, indent=2) + "\n"


def report_of(
    kind: str, run: Finished, results: Sequence[Result], sheets: Sequence[Sheet]
) -> Report:
    shown = [sheet for sheet in (*sheets, conduct(results)) if sheet.rows]
    cautions = _missed_calls(results, run.setup) + [f"Forfeit: {each}" for each in run.failures]
    appendix = [_provenance(run.setup)]
    return Report(f"Mau Mau {kind}", _headline(run), shown, cautions, _METHOD, appendix)


def _headline(run: Finished) -> str:
    rules, standard = asdict(run.setup.rules), asdict(Rules(run.setup.rules.num_players))
    changed = [f"{key}={value}".lower() for key, value in rules.items() if value != standard[key]]
    return (
        f"{run.setup.rules.num_players} players, {', '.join(changed) or 'standard rules'}, "
        f"seed {run.setup.seed}"
        + ("" if run.complete else ". Stopped early: these are the finished pairings")
    )


def _missed_calls(results: Sequence[Result], setup: Setup) -> list[str]:
    silent = [result.agent for result in results if result.missed_calls]
    silent += [result.opponent for result in results if result.opponent_missed_calls]
    coin_flippers = {agent.name for agent in setup.agents if agent.full_name == "random"}
    names = [name for name in dict.fromkeys(silent) if name not in coin_flippers]
    missed = (
        f"{', '.join(names)} missed calls. With one card left, say MAU, or MAU_MAU for a Jack. "
        "A player who does not is caught, and one who never does loses every match."
    )
    return [missed] * bool(names)


def _provenance(setup: Setup) -> Sheet:
    agents = [
        {
            "agent": each.name,
            "identity": f"SHA-256 {each.sha256}" if each.sha256 else each.full_name,
        }
        for each in setup.agents
    ]
    given = {"seed": setup.seed, "matches": setup.matches, "on_error": setup.on_error}
    settings = ", ".join(f"{k}={v}".lower() for k, v in (given | asdict(setup.rules)).items())
    software = ", ".join(f"{name} {version}" for name, version in _versions().items())
    note = f"Settings: {settings}. Versions: {software}."
    return Sheet("To repeat this run", [Column("agent"), Column("identity")], agents, note)


def _versions() -> dict[str, str | int]:
    packages = {name: version(name) for name in ("maumau", "numpy", "numba")}
    return {**packages, "python": platform.python_version(), "observation": OBSERVATION_VERSION}
