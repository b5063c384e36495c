"""All that a training run can be told. Each setting is a flag of `maumau train` too."""

import math
import numbers
import os
from collections.abc import Mapping, Sequence
from dataclasses import Field, InitVar, dataclass, field, fields, replace
from functools import wraps
from typing import Any, Self, TypeVar

from maumau_env import Rules, RulesLike, as_rules, as_seed

from ..players.adapters import check_form
from ..players.loading.factory import AgentLike, factory_for
from ..players.networks.encoding import fields_for

SELF, LEAGUE = "self", "league"
DEFAULT_MINUTES = 5.0
WARM_UP = 0.02  # The share of a run in which the learning rate rises.
MAX_ROLLOUT = 2**22  # Choices in memory at once, at up to 2 KB each.

Class = TypeVar("Class", bound=type)


def _setting(default: Any, meaning: str, **facts: Any) -> Any:
    """`kind` is the type, `within` the limits, `choices` the words, `shown` the placeholder in the
    help. A `free` setting may change on resume, and `many` takes a list."""
    return field(default=default, metadata={"meaning": meaning, "kind": type(default), **facts})


def _option(default: Any, meaning: str, **facts: Any) -> Any:
    """A setting that is given by name alone, so that the others keep their positions."""
    return field(
        default=default, metadata=_setting(default, meaning, **facts).metadata, kw_only=True
    )


def _noting_what_is_given(cls: Class) -> Class:
    """A value that the caller gave counts as given, even if it equals the default."""
    initialise = cls.__init__  # type: ignore[misc]
    positions = [each.name for each in fields(cls) if not each.kw_only]

    @wraps(initialise)
    def note(self: Any, *values: Any, **named: Any) -> None:
        given = dict(zip(positions, values, strict=False)) | named
        names = frozenset(name for name, value in given.items() if value is not None)
        initialise(self, *values, **{"_given": names} | named)  # `replace` passes the old ones on.

    cls.__init__ = note  # type: ignore[misc]
    return cls


@_noting_what_is_given
@dataclass(frozen=True)
class TrainSettings:
    """A step is one choice by the learner. With neither budget given, a run takes five minutes."""

    out: str | os.PathLike[str]
    opponent: AgentLike | Sequence[AgentLike] = _setting(  # noqa: RUF009
        "greedy", "one or more agents; 'self' for self-play; 'league'", shown="AGENT", many=True
    )
    rules: RulesLike = None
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
        "'auto' is maskable_ppo where that can do what is asked, and batch_ppo otherwise",
        choices=("auto", "maskable_ppo", "batch_ppo"),
    )
    start_from: str = _setting(
        "", "an agent file or a built-in network, whose networks training continues", shown="AGENT"
    )
    network: str = _option(
        "", "a torch module of your own as the policy; see docs/research.md", shown="FILE.py:CLASS"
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
    learning_rate: float = _setting(2e-3, "the optimiser's, falling evenly to 0", within=(1e-9, 1))
    entropy: float = _setting(0.15, "the entropy bonus at the start", within=(0, 10))
    final_entropy: float = _setting(0.02, "the entropy bonus at the end", within=(0, 10))
    gae_lambda: float = _setting(0.8, "lower values trust the critic more", within=(0, 1))
    clip: float = _setting(0.2, "PPO's limit on a change of probability", within=(1e-3, 10))
    discount: float = _setting(0.97, "for maskable_ppo, whose episode is a match", within=(0, 1))
    reward: str = _setting(
        "outlook",
        "for batch_ppo: a round pays its points, or its change in the outlook; or a win pays",
        choices=("outlook", "points", "win"),
    )
    pool: int = _setting(0, "frozen networks that self-play also meets", within=(0, 100))
    pool_share: float = _setting(
        0.25, "the share of self-play against the pool and named agents", within=(0, 1)
    )
    attack_share: float = _option(
        0.15, "an attacker's share of the steps in a league's term", within=(0, 0.5)
    )
    openings: float = _option(
        0.0, "the share of rounds that begin with many draws, falling to 0", within=(0, 1)
    )
    magnet: float = _option(
        0.0, "the pull towards a slowly moving copy of the policy", within=(0, 10)
    )
    haste: float = _option(
        0.0, "the share of its worth that a reward loses with each step", within=(0, 1)
    )
    optimiser: str = _option(
        "adam",
        "'soap' learns more from each step, and takes a higher rate",
        choices=("adam", "soap"),
    )
    learn_share: float = _option(
        1.0,
        "the share of each rollout to learn from, preferring choices that mattered",
        within=(0.01, 1),
    )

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
    exact: bool = _option(
        False, "reports give the exact exploitability too; for small decks", free=True
    )

    _given: InitVar[frozenset[str]] = field(default=frozenset(), kw_only=True)

    def __post_init__(self, _given: frozenset[str]) -> None:
        object.__setattr__(self, "_given", _given)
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
        # A resumed run's own settings are still to come, and `league` may yet prove to be a path.
        if not (self.resume or (self.league and os.path.exists(LEAGUE))):  # noqa: PTH110
            self._check_together()

    def _check_together(self) -> None:
        known = fields_for(as_rules(self.rules))
        if unknown := self._ignored - set(known):
            raise ValueError(f"ignore_fields: {min(unknown)!r} is none of {', '.join(known)}.")
        if self.pool and not self.self_play:
            raise ValueError("A pool needs opponent 'self' or 'league'.")
        if self.uses_sb3 and self._beyond_sb3:
            raise ValueError(f"{self._beyond_sb3[0]} needs the learner batch_ppo.")
        if self.uses_sb3 and self.games * self.horizon % self.minibatch == 1:  # It would give NaN.
            raise ValueError("games times horizon leaves a last minibatch of one choice.")

    @property
    def opponents(self) -> tuple[AgentLike, ...]:
        opponent: Any = self.opponent
        return opponent if type(opponent) is tuple else (opponent,)

    @property
    def opponent_names(self) -> tuple[str, ...]:
        """A Python object cannot be saved with the run, so its name stands in angle brackets."""
        return tuple(
            each if isinstance(each, str) else f"<{factory_for(each).name}>"
            for each in self.opponents
        )

    @property
    def opponent_name(self) -> str:
        return " or ".join(self.opponent_names)

    @property
    def league(self) -> bool:
        return LEAGUE in map(mode_of, self.opponents)

    @property
    def self_play(self) -> bool:
        return any(map(mode_of, self.opponents))

    @property
    def _beyond_sb3(self) -> list[str]:
        needs = {
            "Self-play": self.self_play,
            "More than one opponent": len(self.opponents) > 1,
            "learn_share": self.learn_share < 1,
            "The reward 'win'": self.reward == "win",
            "The optimiser 'soap'": self.optimiser == "soap",
        }
        needs |= {
            name: getattr(self, name)
            for name in ("network", "start_from", "openings", "magnet", "haste", "belief_width")
        }
        return [name for name, needed in needs.items() if needed]

    @property
    def uses_sb3(self) -> bool:
        return not self._beyond_sb3 if self.learner == "auto" else self.learner == "maskable_ppo"

    @property
    def given(self) -> dict[str, Any]:
        """The settings that the caller chose."""
        blank = TrainSettings(self.out)
        return {
            name: value
            for name in (each.name for each in fields(self))
            if (value := getattr(self, name)) is not None
            and (name in vars(self)["_given"] or value != getattr(blank, name))
        }

    def with_defaults(self, defaults: Mapping[str, Any]) -> Self:
        return replace(self, **{**defaults, **self.given})

    def continuing(self, saved: dict[str, Any]) -> Self:
        """The settings that `to_dict` gave for a run, with what was given here and may change."""
        stored: dict[str, Any] = saved | {"rules": Rules.from_dict(saved["rules"])}
        run = type(self)(self.out, **stored)
        for name, value in self.given.items():
            if name not in FREE and value != (kept := getattr(run, name)):
                raise ValueError(f"The run in {self.out} has {name}={kept}, not {value}.")
        return run.adjusted_by(self)

    def adjusted_by(self, other: "TrainSettings") -> Self:
        """With the free settings that `other` was given. A budget replaces either kind."""
        changes = {name: value for name, value in other.given.items() if name in FREE}
        if other.steps or other.minutes:
            changes |= {"steps": other.steps, "minutes": other.minutes}
        return replace(self, **changes)

    @property
    def _ignored(self) -> set[str]:
        return set(self.ignore_fields.replace(",", " ").split())

    @property
    def input_fields(self) -> tuple[str, ...]:
        return tuple(name for name in fields_for(as_rules(self.rules)) if name not in self._ignored)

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
        unsaved, names = ("out", "resume", "overwrite"), self.opponent_names
        values = {
            each.name: getattr(self, each.name) for each in fields(self) if each.name not in unsaved
        }
        opponent = names if len(names) > 1 else names[0]
        return values | {"opponent": opponent, "rules": as_rules(self.rules).to_dict()}


def mode_of(opponent: AgentLike) -> str | None:
    """`SELF` or `LEAGUE`, if this is such a word and no agent."""
    word = opponent.lower() if isinstance(opponent, str) else None
    return word if word in (SELF, LEAGUE) else None


FLAGS = tuple(setting for setting in fields(TrainSettings) if setting.metadata)
FREE = {setting.name for setting in FLAGS if setting.metadata.get("free")}


def _checked(setting: Field[Any], value: Any) -> Any:
    name, facts = setting.name, setting.metadata
    if value is None and setting.default is None:
        return None
    kind = facts["kind"]
    value = os.fspath(value) if kind is str and isinstance(value, os.PathLike) else value
    if facts.get("many") and type(value) in (list, tuple):
        if not value:
            raise ValueError(f"{name} must name at least one agent.")
        each = tuple(_checked(setting, each) for each in value)
        return each if len(each) > 1 else each[0]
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
