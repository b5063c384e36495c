"""The one file in which a run of any algorithm tells how it went, and the measurements in it."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np

from maumau_env import Rules, __version__, in_range, write_atomically

from .._util.progress import Progress, say
from .._util.seeds import derive_seed
from .._util.stats import interval
from ..analysis.exact import exploitability
from ..evaluation import Evaluation, evaluate
from ..play_loop import Isolation, open_driver
from ..players.adapters import as_player
from ..players.agent import Agent
from ..players.baselines.registry import shipped_network
from ..players.baselines.search import third_search
from ..players.isolation import MOVE_SECONDS
from ..players.loading.factory import AgentFactory, AgentLike, factory_for, with_routine
from ..players.networks.agent_file import AgentFile
from ..players.player import Capabilities
from ..reporting import blocked_note, percent
from .settings import reading
from .tasks import Task

FORMAT, VERSION = "maumau run", 1

Measured: TypeAlias = dict[str, Any]  # A report or a test. A win rate is (rate, low, high).


@dataclass
class RunLog:
    rules: Rules
    seed: int
    method: dict[str, Any]  # The settings, which the runs of a group must share.
    task: dict[str, Any] | None  # Its definition.
    agent: str | None  # The file beside this one that plays. Only our own learner leaves one.
    steps: int = 0
    seconds: float = 0.0
    finished: bool = False
    reports: list[Measured] = field(default_factory=list)
    test: Measured | None = None
    maumau_version: str = __version__

    def to_dict(self) -> dict[str, Any]:
        return {"format": FORMAT, "version": VERSION} | vars(self) | {"rules": self.rules.to_dict()}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        values = dict(stored)
        if (found := (values.pop("format"), values.pop("version"))) != (FORMAT, VERSION):
            raise ValueError(f"its format is {found}; this release reads {FORMAT, VERSION}")
        values["rules"] = Rules.from_dict(values["rules"])
        log = cls(**values)
        log._check()
        return log

    def _check(self) -> None:
        """Another program may have written it."""
        in_range("seed", self.seed, 0, 2**64 - 1)
        if not (isinstance(self.method, dict) and isinstance(self.task, dict | None)):
            raise ValueError("its method and its task must be JSON objects")
        for steps in self.steps, *(report["steps"] for report in self.reports):
            in_range("steps", steps, 0, 2**62)
        for measured in *self.reports, self.test or {"wins": {}}:
            others = {key: measured[key] for key in ("mean", "attack") if key in measured}
            for name, rates in (measured["wins"] | others).items():
                if len(rates) != 3 or not all(0 <= rate <= 1 for rate in rates):
                    raise ValueError(f"{name} must be [rate, low, high], each from 0 to 1")
            if not 0 <= round(measured.get("best_response", 0), 9) <= 1:
                raise ValueError("best_response must be a win rate, from 0 to 1")

    def save(self, file: Path) -> None:
        write_atomically(file, json.dumps(self.to_dict(), indent=1) + "\n")

    @classmethod
    def load(cls, file: Path) -> Self:
        with reading(file):
            return cls.from_dict(json.loads(file.read_text(encoding="utf-8-sig")))


def measure(
    agent: AgentLike,
    rules: Rules,
    opponents: Sequence[str],
    matches: int,
    seed: int,
    exact: bool,
    **options: Any,
) -> tuple[Measured, Evaluation]:
    """Against built-in opponents. `options` are those of `evaluate` and of `exploitability`."""
    against = [f"builtin:{name}" for name in opponents]
    results = evaluate([agent], against, rules, matches, seed, **options)
    report: Measured = {"matches": results[0].matches, "wins": {}}
    for name, result in zip(opponents, results, strict=True):
        report["wins"][name] = result.win_rate, *result.ci95
        report[f"blocked_{name}"] = result.blocked_rounds / result.rounds
    if exact:
        report["best_response"] = exploitability(agent, rules, **options).win_rate
    return report, results


def as_entered(agent: AgentLike, move_seconds: float | None = None) -> AgentFactory:
    """As a task measures it: with calls by rule. No workers wait, so its blocks are large."""
    factory = factory_for(with_routine(agent))
    return factory if move_seconds else replace(factory, quick=True)  # That would lift its limit.


def take_test(
    task: Task, agent: AgentLike, progress: Progress = True, isolation: Isolation | None = None
) -> Measured:
    """All that a task asks of a finished agent, on its test deals."""
    isolation = isolation or Isolation()
    agent, seed = as_entered(agent, isolation.move_seconds), task.seed("test")
    options: dict[str, Any] = vars(isolation) | {"progress": progress}
    test, results = measure(
        agent, task.rules, task.opponents, task.matches, seed, task.exact, **options
    )
    most = task.rules.num_players * len(results)  # The matches of one deal.
    deals = np.bincount(np.sum(results.wins_by_deal, axis=0, dtype=np.int64), minlength=most + 1)
    test["mean"] = mean_win_rate(test), *interval(deals)
    if task.attack and capabilities_of(agent, task.rules, isolation).has_probabilities:
        # Even a slow agent is its model, so that all meet the same attack.
        attack = look_ahead_attack(
            agent, shipped_network(task.attack, task.rules), task.attack_effort
        )
        (won,) = evaluate([attack], [agent], task.rules, task.attack_matches, seed, **options)
        test["attack"] = won.win_rate, *won.ci95
    test |= {"seed": seed, "rounds": results.rounds, "blocked_rounds": results.blocked_rounds}
    test["results"] = [
        asdict(result) | {"wins_by_deal": "".join(map(str, wins))}
        for result, wins in zip(results, results.wins_by_deal, strict=True)
    ]
    return test


def capabilities_of(agent: AgentFactory, rules: Rules, isolation: Isolation) -> Capabilities:
    with open_driver(agent, rules, 0, isolation) as driver:
        return driver.capabilities


def look_ahead_attack(
    model: AgentFactory | None, network: AgentFile, effort: int, whole_match: bool = True
) -> AgentFactory:
    """`search-v3` with these networks, in whose sampled games `model` plays the other seats.

    That takes hundreds of its moves for each real one, in games that have no past. Without a
    model, the network's own policy stands in. `whole_match` lets the critic judge a new deal.
    """

    def make(rules: Rules, seed: int) -> Agent:
        opponent = as_player(model.make(rules, derive_seed(seed, "victim"))) if model else None
        return third_search(network, rules, seed, effort, opponent, whole_match)

    runs_code = bool(network.custom or (model and model.named_code))
    digest = hashlib.sha256(network.to_bytes()).hexdigest()
    names = "look ahead", f"look ahead@{effort}"
    return AgentFactory(*names, make, digest, named_code=runs_code, least_seconds=MOVE_SECONDS)


def mean_win_rate(report: Measured) -> float:
    return float(np.mean([rate for rate, _, _ in report["wins"].values()]))


def announce(label: str, report: Measured) -> None:
    """A line of win rates, and below it what else is worth a mention."""
    wins, notes = [], []
    for name, (rate, low, high) in report["wins"].items():
        wins.append(f"{name} {percent(rate)}±{100 * max(rate - low, high - rate):.1f}")
        if note := blocked_note(report[f"blocked_{name}"], 1):
            notes.append(f"Against {name}, {note}")
    if "best_response" in report:
        notes.append(f"An exact best response wins {report['best_response']:.2%}.")
    if "attack" in report:
        notes.append(f"The look-ahead attack wins {percent(report['attack'][0])}.")
    say(f"{label} vs {', '.join(wins)} (n={report['matches']:,})")
    for note in notes:
        say(f"{'':{len(label)}} {note}")
