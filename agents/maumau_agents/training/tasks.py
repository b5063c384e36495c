"""The benchmark's tasks: what a run may spend, and how it is scored."""

from dataclasses import dataclass
from typing import Any, Literal

from maumau_env import PRESETS, Rules

from .._util.seeds import derive_seed

SUITE = "maumau-1"
SEEDS = range(5)


@dataclass(frozen=True)
class Task:
    """Every task is trained by self-play, from nothing."""

    name: str
    rules: Rules
    steps: int  # The budget, in choices by the learner.
    opponents: tuple[str, ...]  # Built-in players, each with its version.
    exact: bool = False  # The score is the exploitability, and else the mean win rate.
    matches: int = 5000  # Against each opponent, on the test deals.
    attack: str | None = None  # The built-in player whose networks look ahead against the agent.
    attack_matches: int = 500
    attack_effort: int = 32

    def seed(self, deals: Literal["tuning", "test"]) -> int:
        return derive_seed(0, SUITE, self.name, deals)

    def to_dict(self) -> dict[str, Any]:
        """As a run stores it beside its rules, so that another definition can be told."""
        values = {"suite": SUITE} | vars(self) | {"opponents": list(self.opponents)}
        return {key: value for key, value in values.items() if key != "rules"}


_LADDER = "greedy", "expert-v2", "champion-v1"
_HOARDERS = "hoarder-v1", "champion-v2"

TASKS = {
    task.name: task
    for task in (
        Task("small", PRESETS["small"], 20_000_000, ("greedy",), exact=True),
        Task("duel", Rules(), 20_000_000, (*_LADDER, "hoarder-v1"), attack="champion-v3"),
        Task("table", Rules(num_players=4), 20_000_000, _LADDER, attack="champion-v1"),
        Task("timed", PRESETS["timed"], 40_000_000, ("greedy", "champion-v1", *_HOARDERS)),
    )
}


def task_named(name: str) -> Task:
    if str(name).lower() not in TASKS:
        raise ValueError(f"task must be one of {', '.join(TASKS)}, not {name!r}.")
    return TASKS[name.lower()]
