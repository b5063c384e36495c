"""All that a training run can be told. Each setting is a flag of `maumau train` too."""

import math
import numbers
import os
from dataclasses import Field, asdict, dataclass, field, fields, replace
from typing import Any, Self

from maumau_env import Rules, as_rules, as_seed

from ..players.bots import check_form
from ..players.encoding import SHAPES
from ..players.loading import AgentLike, recipe_for

SELF = "self"
DEFAULT_MINUTES = 5.0
WARM_UP = 0.02  # The share of a run in which the learning rate rises.
MAX_ROLLOUT = 2**22  # Choices in memory at once, at up to 2 KB each.

# A best response starts strong, so it takes smaller and steadier steps.
BEST_RESPONSE: dict[str, Any] = {
    "start_from": "champion",
    "learning_rate": 3e-4,
    "minibatch": 4096,
    "entropy": 0.03,
    "final_entropy": 0.005,
    "reports": 5,
}


def _setting(default: Any, meaning: str, **facts: Any) -> Any:
    """`kind` is the type, `within` the limits, `choices` the words, `shown` the placeholder in the
    help. A `free` setting may change on resume."""
    return field(default=default, metadata={"meaning": meaning, "kind": type(default), **facts})


@dataclass(frozen=True)
class TrainSettings:
    """A step is one choice by the learner. With neither budget given, a run takes five minutes."""

    out: str | os.PathLike[str]
    opponent: AgentLike = _setting("greedy", "any agent, or 'self' for self-play", shown="AGENT")  # noqa: RUF009
    rules: Rules | None = None
    seed: int | None = 0
    steps: int | None = _setting(
        None, "the budget, in choices by the learner", kind=int, within=(1, 2**62), free=True
    )
    minutes: float | None = _setting(
        None,
        "or in minutes: without either, 5 to train and 10 to exploit",
        kind=float,
        within=(1e-4, 1e7),
        free=True,
    )
    resume: bool = _setting(False, "go on with the run in the folder", free=True)
    overwrite: bool = _setting(False, "replace the run in the folder", free=True)

    learner: str = _setting(
        "auto",
        "'auto' is batch_ppo for self-play or with start_from, and maskable_ppo otherwise",
        choices=("auto", "maskable_ppo", "batch_ppo"),
    )
    start_from: str = _setting(
        "", "an agent file or 'champion', whose networks training continues", shown="AGENT"
    )
    width: int = _setting(192, "units in each hidden layer", within=(1, 2048))
    depth: int = _setting(2, "hidden layers", within=(1, 8))
    belief_width: int = _setting(
        0, "the width of a further network that guesses the other hands", within=(0, 2048)
    )
    ignore_fields: str = _setting(
        "", "observation fields to hide from the networks, separated by commas", shown="FIELDS"
    )
    sampled: bool = _setting(False, "the agent draws its moves, instead of taking the best")

    games: int = _setting(2048, "matches played side by side", within=(2, 2**20))
    horizon: int = _setting(16, "choices in each match between two updates", within=(1, 4096))
    minibatch: int = _setting(2048, "choices in one gradient step", within=(2, MAX_ROLLOUT))
    epochs: int = _setting(1, "passes over each rollout", within=(1, 100))
    learning_rate: float = _setting(2e-3, "Adam's, falling evenly to 0", within=(1e-9, 1))
    entropy: float = _setting(0.15, "the entropy bonus at the start", within=(0, 10))
    final_entropy: float = _setting(0.02, "the entropy bonus at the end", within=(0, 10))
    gae_lambda: float = _setting(0.8, "lower values trust the critic more", within=(0, 1))
    clip: float = _setting(0.2, "PPO's limit on a change of probability", within=(1e-3, 10))
    discount: float = _setting(0.97, "for maskable_ppo, whose episode is a match", within=(0, 1))
    reward: str = _setting(
        "outlook",
        "for batch_ppo: a round pays its points, or the change in the chance to win the match",
        choices=("outlook", "points"),
    )
    pool: int = _setting(0, "frozen past selves that self-play also meets", within=(0, 100))
    pool_share: float = _setting(0.25, "the share of matches against the pool", within=(0, 1))

    device: str = _setting("cpu", "passed on to torch", shown="NAME", free=True)
    threads: int = _setting(1, "CPU threads for torch", within=(1, 256), free=True)
    checkpoint_seconds: float = _setting(
        20.0, "the time between checkpoints", within=(0, 1e9), free=True
    )
    reports: int = _setting(
        10, "how often a run measures its win rates", within=(0, 10_000), free=True
    )
    report_matches: int = _setting(
        1000, "matches for each of those rates", within=(2, 10**7), free=True
    )

    def __post_init__(self) -> None:
        if not isinstance(self.out, str | os.PathLike):
            raise TypeError(f"out must be the path of a folder, not {self.out!r}.")
        if not os.fspath(self.out):
            raise ValueError("out must be the path of a folder, and is empty.")
        object.__setattr__(self, "rules", as_rules(self.rules))
        if self.seed is not None:  # Otherwise a new run draws one, and a resumed run has its own.
            object.__setattr__(self, "seed", as_seed(self.seed))
        for setting in FLAGS:
            object.__setattr__(self, setting.name, _checked(setting, getattr(self, setting.name)))
        if self.steps is not None and self.minutes is not None:
            raise ValueError("Give steps or minutes, not both.")
        if self.resume and self.overwrite:
            raise ValueError("Give resume or overwrite, not both.")
        if self.games * self.horizon > MAX_ROLLOUT:
            raise ValueError(f"games times horizon must be at most {MAX_ROLLOUT:,}.")
        if unknown := self._ignored - set(SHAPES):
            raise ValueError(f"ignore_fields: {min(unknown)!r} is none of {', '.join(SHAPES)}.")
        if not self.resume:  # Otherwise the run's own settings are still to come.
            self._check_learner()

    def _check_learner(self) -> None:
        if self.pool and not self.self_play:
            raise ValueError("A pool needs opponent 'self'.")
        if self.uses_sb3 and (self.self_play or self.start_from or self.belief_width):
            raise ValueError("Self-play, start_from and belief_width need the learner batch_ppo.")
        if self.uses_sb3 and self.games * self.horizon % self.minibatch == 1:  # It would give NaN.
            raise ValueError("games times horizon leaves a last minibatch of one choice.")

    @property
    def self_play(self) -> bool:
        return self.opponent_name.lower() == SELF

    @property
    def opponent_name(self) -> str:
        """A Python object cannot be saved with the run, so its name stands in angle brackets."""
        opponent = self.opponent
        return opponent if isinstance(opponent, str) else f"<{recipe_for(opponent).name}>"

    @property
    def uses_sb3(self) -> bool:
        if self.learner == "auto":
            return not (self.self_play or self.start_from)
        return self.learner == "maskable_ppo"

    @property
    def _ignored(self) -> set[str]:
        return set(self.ignore_fields.replace(",", " ").split())

    @property
    def input_fields(self) -> tuple[str, ...]:
        return tuple(name for name in SHAPES if name not in self._ignored)

    def progress(self, steps: int, seconds: float) -> float:
        """The share of the budget that is spent."""
        if self.steps is not None:
            return min(steps / self.steps, 1)
        return min(seconds / 60 / (self.minutes or DEFAULT_MINUTES), 1)

    def schedule(self, progress: float) -> tuple[float, float]:
        """The learning rate and the entropy bonus."""
        entropy = self.entropy + (self.final_entropy - self.entropy) * progress
        # Adam's first steps are large, and can switch off most of a network for good.
        warmth = min(0.1 + progress / WARM_UP, 1)
        return self.learning_rate * warmth * (1 - progress), entropy

    def to_dict(self) -> dict[str, Any]:
        """What is saved with the run."""
        unsaved = ("out", "resume", "overwrite")
        values = asdict(replace(self, opponent=self.opponent_name))
        values["rules"] = as_rules(self.rules).to_dict()
        return {name: value for name, value in values.items() if name not in unsaved}

    def continuing(self, saved: dict[str, Any]) -> Self:
        """A run's saved settings, with what was given here. A default counts as not given."""
        saved = saved | {"rules": Rules(**saved["rules"])}
        run = type(self)(self.out, **saved)
        blank, changes = TrainSettings(self.out), dict[str, Any]()
        if self.steps or self.minutes:
            changes = {"steps": self.steps, "minutes": self.minutes}
        for setting in fields(self):
            given, kept = getattr(self, setting.name), getattr(run, setting.name)
            if given in (None, kept, getattr(blank, setting.name)):
                continue
            if not setting.metadata.get("free"):
                raise ValueError(f"The run in {self.out} has {setting.name}={kept}, not {given}.")
            changes[setting.name] = given
        return replace(run, **changes)


FLAGS = tuple(setting for setting in fields(TrainSettings) if setting.metadata)


def _checked(setting: Field[Any], value: Any) -> Any:
    name, facts = setting.name, setting.metadata
    if value is None and setting.default is None:
        return None
    kind = facts["kind"]
    value = os.fspath(value) if kind is str and isinstance(value, os.PathLike) else value
    if name == "opponent" and not isinstance(value, str):
        check_form(value)
        return value
    accepted = {int: numbers.Integral, float: numbers.Real}.get(kind, kind)
    if not isinstance(value, accepted) or (kind is not bool and isinstance(value, bool)):
        raise TypeError(f"{name} must be of type {kind.__name__}, not {value!r}.")
    value, (low, high) = kind(value), facts.get("within", (-math.inf, math.inf))
    if "within" in facts and not low <= value <= high:
        raise ValueError(f"{name} must be from {low:,} to {high:,}, not {value:,}.")
    if value not in facts.get("choices", (value,)):
        raise ValueError(f"{name} must be one of {', '.join(facts['choices'])}, not {value!r}.")
    return value
