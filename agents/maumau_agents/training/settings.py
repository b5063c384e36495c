"""All that a training run can be told: as arguments, as flags of `maumau train`, or in a recipe."""

import difflib
import json
import numbers
import os
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, Field, InitVar, dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from maumau_env import RulesLike, as_rules, as_seed, parse_rule

from ..players.adapters import check_form
from ..players.loading.factory import AgentLike, factory_for
from ..players.networks.encoding import fields_for
from .migrate import FORMAT_VERSION, migrate_settings, reading

SELF, LEAGUE = "self", "league"  # In place of an opponent. A league's defaults are a recipe.
DEFAULT_MINUTES = 5.0
WARM_UP = 0.02  # The share of a run in which the learning rate rises.
MAX_ROLLOUT = 2**22  # Choices in memory at once, at up to 2 KB each.
RECIPES = {file.stem: file for file in sorted(Path(__file__).with_name("recipes").glob("*.toml"))}

# What a run must have for a setting to take effect.
BATCH_PPO, MASKABLE_PPO = "the learner batch_ppo", "the learner maskable_ppo"
SELF_PLAY, A_LEAGUE = "opponent 'self' or 'league'", "opponent 'league'"
A_POOL = "opponent 'self' or 'league', with a pool or other opponents"


def _setting(group: str, default: Any, meaning: str, *limits: Any, **facts: Any) -> Any:
    """`limits` are a number's bounds, or the words to choose from. `kind` is the type, `needs`
    what a run must have for it, and `shown` its placeholder. A `free` one may change on resume."""
    given = {"group": group, "default": default, "meaning": meaning, "limits": limits}
    return field(default=None, metadata=given | {"kind": type(default)} | facts)


_run = partial(_setting, "the run", free=True)
_opponents = partial(_setting, "the opponents")
_network = partial(_setting, "the network")
_ppo = partial(_setting, "the learner")
_batch_ppo = partial(_setting, "for batch_ppo alone", needs=BATCH_PPO)
_reports = partial(_setting, "reports and checkpoints", free=True)


@dataclass(frozen=True)
class TrainSettings:
    """What `train` is to do. A step is one choice by the learner.

    A setting that is left out is `None` here. A new run gives it its default, as `with_defaults`
    does, and a resumed run keeps its own. A setting that the run would ignore is refused.

    Example:
        >>> settings = TrainSettings("runs/a", "self", minutes=2, width=64)
        >>> settings.minibatch, settings.with_defaults().minibatch
        (None, 1024)

    Args:
        out: The run's folder.
        rules: A `Rules`, a preset's name, or a mapping of fields. Without it, the rules are those
            of the runs among `opponent` and `start_from`, or else the standard ones.
        seed: Fixes all chance. The default is 0, and `None` draws a new one.
    """

    out: str | os.PathLike[str] = ""
    opponent: AgentLike | Sequence[AgentLike] | None = _opponents(  # noqa: RUF009
        "builtin:greedy", "one or more agents; 'self' for self-play; 'league'", shown="AGENT"
    )
    _: KW_ONLY
    rules: RulesLike = None
    seed: int | None = ...  # type: ignore[assignment]  # Left out. `None` is taken.
    format_version: InitVar[int] = FORMAT_VERSION  # So that a run's settings.json can be passed.

    steps: int | None = _run(None, "the budget, in choices by the learner", 1, 2**62, kind=int)
    minutes: float | None = _run(DEFAULT_MINUTES, "or the budget in minutes", 1e-4, 1e7)
    resume: bool = _run(False, "go on with the run in the folder")
    overwrite: bool = _run(False, "replace the run in the folder")
    device: str = _run("cpu", "passed on to torch", shown="NAME")
    threads: int = _run(1, "CPU threads for torch, at most one for each core", 1, 256)

    pool: int = _opponents(0, "frozen networks that self-play also meets", 0, 100, needs=SELF_PLAY)
    pool_share: float = _opponents(
        0.25, "the share of self-play against the pool and named agents", 0, 1, needs=A_POOL
    )
    attack_share: float = _opponents(
        0.15, "an exploiter's share of the steps in a league", 0, 0.5, needs=A_LEAGUE
    )
    move_seconds: float | None = _opponents(
        None, "a bot's time for one choice", kind=float, free=True
    )
    in_process: bool = _opponents(False, "run Python bots in this process", free=True)

    start_from: str = _network(
        "", "an agent file or a built-in network to train on", shown="AGENT", needs=BATCH_PPO
    )
    network: str = _network(
        "", "a torch module of your own as the policy", shown="FILE.py:CLASS", needs=BATCH_PPO
    )
    width: int = _network(192, "units in each hidden layer, unless the start has its own", 1, 2048)
    depth: int = _network(2, "hidden layers, likewise", 1, 8)
    belief_width: int = _network(
        0, "the width of a further network that guesses the other hands", 0, 2048, needs=BATCH_PPO
    )
    ignore_fields: str = _network(
        "", "observation fields to hide from the networks, separated by commas", shown="FIELDS"
    )
    sampled: bool = _network(False, "the agent draws its moves, instead of taking the best")

    learner: str = _ppo("batch_ppo", "our PPO, or sb3-contrib's", "batch_ppo", "maskable_ppo")
    games: int = _ppo(2048, "matches played side by side", 2, 2**20)
    horizon: int = _ppo(16, "choices in each match between two updates", 1, 4096)
    minibatch: int = _ppo(1024, "choices in one gradient step", 2, MAX_ROLLOUT)
    epochs: int = _ppo(1, "passes over each rollout", 1, 100)
    learning_rate: float = _ppo(2e-3, "the optimiser's, falling evenly to 0", 1e-9, 1)
    entropy: float = _ppo(0.15, "the entropy bonus at the start", 0, 10)
    final_entropy: float = _ppo(0.02, "the entropy bonus at the end", 0, 10)
    gae_lambda: float = _ppo(0.8, "lower values trust the critic more", 0, 1)
    clip: float = _ppo(0.2, "PPO's limit on a change of probability", 1e-3, 10)
    discount: float = _ppo(0.97, "gamma, for maskable_ppo alone", 0, 1, needs=MASKABLE_PPO)

    reward: str = _batch_ppo(
        "outlook",
        "a round pays its change in the chance to win, or its points; or a win pays",
        "outlook",
        "points",
        "win",
    )
    haste: float = _batch_ppo(0.0, "1 minus gamma: what a reward loses with each step", 0, 1)
    openings: float = _batch_ppo(0.0, "the share of rounds that begin with many draws", 0, 1)
    magnet: float = _batch_ppo(0.0, "the pull towards a slowly moving copy of the policy", 0, 10)
    optimiser: str = _batch_ppo("adam", "soap learns more from each step", "adam", "soap")
    learn_share: float = _batch_ppo(
        0.5, "the share of each rollout to learn from, preferring choices that mattered", 0.01, 1
    )

    reports: int = _reports(10, "how often a run measures its win rates", 0, 10_000)
    report_matches: int = _reports(1000, "matches for each of those rates", 2, 10**7)
    exact: bool = _reports(False, "reports give the exact exploitability too; for small decks")
    checkpoint_seconds: float = _reports(20.0, "the time between checkpoints", 0, 1e9)

    def __post_init__(self, format_version: int) -> None:
        if format_version != FORMAT_VERSION:
            raise ValueError(f"Settings of version {format_version} need TrainSettings.load.")
        for name, value in self.given.items():
            object.__setattr__(self, name, _checked(name, value))
        if self.steps and self.minutes:
            raise ValueError("Give steps or minutes, not both.")
        if self.resume and self.overwrite:
            raise ValueError("Give resume or overwrite, not both.")
        if not self.resume:  # A resumed run's own settings are still to come.
            self._filled()

    @classmethod
    def load(cls, recipe: str | os.PathLike[str], **changes: Any) -> Self:
        """The settings in a TOML file, in a run's settings.json, or in a shipped recipe.

        Args:
            recipe: The file's path, or the recipe's name.
            **changes: Settings that go on top, such as `out`.

        Example:
            >>> TrainSettings.load("league", out="runs/league", minutes=60).optimiser
            'soap'
        """
        values = read_recipe(recipe)
        if "stages" in values:
            raise ValueError(f"{recipe} has stages, each with its own settings. Use train_stages.")
        return cls(**on_top(values, changes))

    @property
    def given(self) -> dict[str, Any]:
        """The settings that were not left out."""
        values = ((each, getattr(self, each.name)) for each in fields(self))
        return {each.name: value for each, value in values if value is not each.default}

    def with_defaults(self) -> Self:
        """The settings of a new run: each one that applies to it has a value."""
        return replace(self, **self._filled())

    def _filled(self) -> dict[str, Any]:
        recipe = read_recipe(LEAGUE) if self.league else {}
        defaults = {name: flag.metadata["default"] for name, flag in FLAGS.items()}
        values = on_top(defaults | {"seed": 0} | recipe, self.given)
        has = {
            BATCH_PPO: values["learner"] == "batch_ppo",
            MASKABLE_PPO: values["learner"] == "maskable_ppo",
            SELF_PLAY: self.self_play,
            A_POOL: self.self_play and (values["pool"] or self.named_opponents),
            A_LEAGUE: self.league,
        }
        for name, flag in FLAGS.items():
            if (need := flag.metadata.get("needs")) and not has[need]:
                if name in self.given:
                    raise ValueError(f"{name} needs {need}.")
                del values[name]
        if self.league and values["pool"] < 2:
            raise ValueError("A league needs a pool of 2 or more.")
        rollout = values["games"] * values["horizon"]
        if rollout > MAX_ROLLOUT:
            raise ValueError(f"games times horizon must be at most {MAX_ROLLOUT:,}.")
        if has[MASKABLE_PPO] and (self.self_play or len(self.opponents) > 1):
            raise ValueError(f"Self-play, or more than one opponent, needs {BATCH_PPO}.")
        if has[MASKABLE_PPO] and rollout % values["minibatch"] == 1:  # It would give NaN.
            raise ValueError("games times horizon leaves a last minibatch of one choice.")
        return values

    def to_dict(self) -> dict[str, Any]:
        """As settings.json holds them. `TrainSettings(out, **that)` repeats the run."""
        values = {"format_version": FORMAT_VERSION} | self.given
        if self.rules:
            values["rules"] = as_rules(self.rules).to_dict()
        if names := self.opponent_names:
            values["opponent"] = names if len(names) > 1 else names[0]
        unsaved = "out", "resume", "overwrite", "in_process"
        return {name: value for name, value in values.items() if name not in unsaved}

    @property
    def opponents(self) -> tuple[AgentLike, ...]:
        opponent: Any = () if self.opponent is None else self.opponent
        return opponent if type(opponent) is tuple else (opponent,)

    @property
    def named_opponents(self) -> list[AgentLike]:
        return [each for each in self.opponents if each not in (SELF, LEAGUE)]

    @property
    def opponent_names(self) -> list[str]:
        """A Python object cannot be saved with the run, so its name stands in angle brackets."""
        return [
            each if isinstance(each, str) else f"<{factory_for(each).name}>"
            for each in self.opponents
        ]

    @property
    def league(self) -> bool:
        return LEAGUE in self.opponents

    @property
    def self_play(self) -> bool:
        return self.league or SELF in self.opponents

    @property
    def input_fields(self) -> tuple[str, ...]:
        """The fields of the observation that a new network reads."""
        known = fields_for(as_rules(self.rules))
        ignored = set((self.ignore_fields or "").lower().replace(",", " ").split())
        if unknown := ignored - set(known):
            raise ValueError(f"ignore_fields: {min(unknown)!r} is none of {', '.join(known)}.")
        return tuple(name for name in known if name not in ignored)

    def progress(self, steps: int, seconds: float) -> float:
        """The share of the budget that is spent."""
        if self.steps:
            return min(steps / self.steps, 1)
        return min(seconds / 60 / (self.minutes or DEFAULT_MINUTES), 1)

    def schedule(self, progress: float) -> tuple[float, float]:
        """The learning rate and the entropy bonus."""
        entropy = self.entropy + (self.final_entropy - self.entropy) * progress
        # Adam's first steps are large, and can switch off most of a network for good.
        warm_up = min(0.1 + progress / WARM_UP, 1)
        return self.learning_rate * warm_up * (1 - progress), entropy


FLAGS = {each.name: each for each in fields(TrainSettings) if each.metadata}
FREE = {name for name, flag in FLAGS.items() if flag.metadata.get("free")}


def read_recipe(recipe: str | os.PathLike[str]) -> dict[str, Any]:
    """The checked settings in a file or a shipped recipe. Those of each stage are in "stages"."""
    file = RECIPES.get(os.fspath(recipe).lower()) or Path(os.path.expanduser(recipe))  # noqa: PTH111
    if file.suffix.lower() not in (".toml", ".json"):
        raise ValueError(f"{recipe} is no .toml or .json file, and none of {', '.join(RECIPES)}.")
    with reading(file):
        text = file.read_text(encoding="utf-8-sig")
        values = tomllib.loads(text) if file.suffix.lower() == ".toml" else json.loads(text)
        if "format_version" in values:
            values = migrate_settings(values)
        stages = values.pop("stages", None)
        shared = _checked_table(values)
        if "exploit" in shared:
            raise ValueError("exploit belongs in a stage, such as [stages.attack]")
        if stages is None:
            return shared
        if not (isinstance(stages, dict) and stages):
            raise ValueError("each stage is a table, such as [stages.first]")
        return {"stages": {name: _checked_table(own, shared) for name, own in stages.items()}}


def on_top(values: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A budget replaces one of either kind, and single fields of the rules leave the others."""
    merged = dict(values)
    if changes.get("steps") or changes.get("minutes"):
        merged |= {"steps": None, "minutes": None}
    merged |= changes
    if isinstance(changes.get("rules"), Mapping):
        merged["rules"] = _rules_of(changes["rules"], values.get("rules"))
    return merged


def _checked_table(table: Mapping[str, Any], shared: Mapping[str, Any] = {}) -> dict[str, Any]:
    values = on_top(shared, {key.lower().replace("-", "_"): table[key] for key in table})
    return {name: _checked(name, value) for name, value in values.items() if value is not None}


def _rules_of(table: Mapping[str, Any], base: RulesLike = None) -> RulesLike:
    """A value may be spelt as for `--rule`, since TOML has no `None`."""
    changes = dict(
        parse_rule(*each) if isinstance(each[1], str) else each for each in table.items()
    )
    return as_rules(changes.pop("preset", base), **changes)


def _checked(name: str, value: Any) -> Any:
    if name in ("opponent", "exploit"):
        return _checked_opponents(value)
    if name == "rules":
        return _rules_of(value) if isinstance(value, Mapping) else as_rules(value)
    if name == "seed":
        return None if value is None else as_seed(value)
    if name == "out":
        if not isinstance(value, str | os.PathLike):
            raise TypeError(f"out must be the path of a folder, not {value!r}.")
        return value
    if name not in FLAGS:
        (close,) = difflib.get_close_matches(name, [*FLAGS, "rules", "seed"], 1, cutoff=0)
        raise ValueError(f"{name!r} is no setting. The nearest is {close}.")
    return _checked_flag(FLAGS[name], value)


def _checked_opponents(value: Any) -> Any:
    """One opponent, or a tuple of several."""
    opponents = []
    for each in value if type(value) in (list, tuple) else [value]:
        if isinstance(each, os.PathLike):  # Absolute, or it might be read as a name.
            each = os.fspath(Path(each).expanduser().absolute())
        if not isinstance(each, str):
            check_form(each)
        elif each.lower() in (SELF, LEAGUE):
            each = each.lower()
        opponents.append(each)
    if not opponents:
        raise ValueError("opponent must name at least one agent.")
    return tuple(opponents) if len(opponents) > 1 else opponents[0]


def _checked_flag(flag: Field[Any], value: Any) -> Any:
    name, kind, limits = flag.name, flag.metadata["kind"], flag.metadata["limits"]
    if kind is str and isinstance(value, os.PathLike):
        value = os.fspath(Path(value).expanduser().absolute())
    accepted = {int: numbers.Integral, float: numbers.Real}.get(kind, kind)
    if not isinstance(value, accepted) or (kind is not bool and isinstance(value, bool)):
        raise TypeError(f"{name} must be of type {kind.__name__}, not {value!r}.")
    if kind is str and limits:
        if (word := str(value).lower()) not in limits:
            raise ValueError(f"{name} must be one of {', '.join(limits)}, not {value!r}.")
        return word
    if limits and not limits[0] <= value <= limits[1]:
        raise ValueError(f"{name} must be from {limits[0]:,} to {limits[1]:,}, not {value:,}.")
    return kind(value)


TrainSettings.__doc__ = f"{TrainSettings.__doc__}".rstrip() + "".join(
    f"\n        {name}: {flag.metadata['meaning']}." for name, flag in FLAGS.items()
)
