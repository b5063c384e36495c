"""The suite as a whole: which runs count for a task, and the baselines that it has."""

import json
from pathlib import Path
from typing import Any

from ..reporting import Column, Report, Table
from ..training.run_log import Measured, RunLog, mean_win_rate
from ..training.tasks import SEEDS, SUITE, TASKS, Task

BASELINES = Path(__file__).with_name("baselines")  # benchmarks/baselines.py writes its files.


def score(task: Task, report: Measured) -> float | None:
    """A report that was made without `exact` has no exploitability."""
    if not task.exact:
        return mean_win_rate(report)
    return exploitability_in(report) if "best_response" in report else None


def exploitability_in(report: Measured) -> float:
    return float(2 * report["best_response"] - 1)


def checked_test(task: Task, log: RunLog) -> Measured:
    """The test of a run that has kept to the task."""
    own = log.task or {}
    if own["name"] != task.name:
        raise ValueError(f"it is a run of the task {own['name']}, not {task.name}")
    if others := log.rules.changes(task.rules):
        raise ValueError(f"it had other rules than {task.name}: {', '.join(others)}")
    if changed := [key for key, value in task.to_dict().items() if own.get(key) != value]:
        raise ValueError(f"the task {task.name} has changed since, in {', '.join(changed)}")
    if log.steps > task.steps:
        raise ValueError(f"its {log.steps:,} steps pass the budget of {task.steps:,}")
    if not log.test:
        raise ValueError("it has not finished, so it has no score")
    if (log.test["seed"], log.test["matches"]) != (task.seed("test"), task.matches):
        raise ValueError(f"its test was not the {task.matches:,} matches on the task's test deals")
    return log.test


def file_of(task: Task) -> Path:
    return BASELINES / f"{task.name}.json"


def stored(task: Task) -> Any:
    file = file_of(task)
    return json.loads(file.read_bytes()) if file.exists() else {"methods": {}, "references": {}}


def shipped(task: Task) -> tuple[dict[str, list[RunLog]], dict[str, Measured]]:
    """The runs of each baseline, and the test of each player that stands as a reference."""
    data = stored(task)
    runs = {name: [*map(RunLog.from_dict, its["runs"])] for name, its in data["methods"].items()}
    return runs, data["references"]


def list_tasks() -> Report:
    rows = [vars(task) | {"seats": task.rules.num_players} for task in TASKS.values()]
    columns = [
        Column("name", heading="task"),
        Column("seats", str),
        Column("steps", "{:,}".format, "budget in steps"),
        Column("exact", lambda exact: "exploitability" if exact else "mean win rate", "score"),
        Column("opponents", ", ".join, "against"),
        Column("attack", lambda networks: "yes" if networks else "no"),
    ]
    table = Table("Tasks", columns, rows, f"Each is trained by self-play, with {len(SEEDS)} seeds.")
    return Report("Tasks", f"The suite {SUITE}", [table])
