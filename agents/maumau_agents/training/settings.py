"""All that a training run can be told: as arguments, as flags of `maumau train`, or in a recipe."""

import difflib
import json
import numbers
import os
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, InitVar, dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from maumau_env import OBSERVATION_VERSION, Rules, RulesLike, as_rules, as_seed, parse_rule

from ..players.adapters import check_form
from ..players.loading.factory import AgentLike, factory_for
from ..players.networks.encoding import fields_for
from .tasks import TASKS

FORMAT_VERSION = 3  # Of a run's folder. `_migrated` reads the older ones.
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

    Examples:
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

    task: str | None = _run(
        None, "a benchmark task, which sets the rules and the budget", *TASKS, kind=str, free=False
    )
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
        "a round pays its change in the chance to win, or its points; a win pays; or delay does",
        "outlook",
        "points",
        "win",
        "stall",
    )
    haste: float = _batch_ppo(0.0, "1 minus gamma: what a reward loses with each step", 0, 1)
    redeal_cost: float = _batch_ppo(
        0.0, "what each seat pays for a round that is dealt again; a match is worth 6", 0, 100
    )
    openings: float = _batch_ppo(0.0, "the share of rounds that begin with many draws", 0, 1)
    magnet: float = _batch_ppo(0.0, "the pull towards a slowly moving copy of the policy", 0, 10)
    lookahead: int = _batch_ppo(
        0, "in doubt, try each likely move for this many own choices, and learn from all", 0, 64
    )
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

        Examples:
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
        blank = {setting.name: setting.default for setting in fields(self)}
        return {name: value for name, value in vars(self).items() if value is not blank[name]}

    def with_defaults(self) -> Self:
        """The settings of a new run: each one that applies to it has a value."""
        return replace(self, **self._filled())

    def _filled(self) -> dict[str, Any]:
        recipe = read_recipe(LEAGUE) if self.league else {}
        defaults = {name: flag["default"] for name, flag in FLAGS.items()}
        defaults |= {"seed": 0} | recipe
        if task := TASKS.get(self.task or ""):
            defaults |= {"rules": task.rules, "steps": task.steps, "minutes": None}
            defaults |= {"opponent": SELF, "exact": task.exact}
        values = on_top(defaults, self.given)
        for name, need in _unmet_needs(values).items():
            if name in self.given:
                raise ValueError(f"{name} needs {need}.")
            del values[name]
        if self.league and values["pool"] < 2:
            raise ValueError("A league needs a pool of 2 or more.")
        rollout, sb3 = values["games"] * values["horizon"], values["learner"] == "maskable_ppo"
        if rollout > MAX_ROLLOUT:
            raise ValueError(f"games times horizon must be at most {MAX_ROLLOUT:,}.")
        if sb3 and (self.self_play or len(self.opponents) > 1):
            raise ValueError(f"Self-play, or more than one opponent, needs {BATCH_PPO}.")
        if sb3 and rollout % values["minibatch"] == 1:  # It would give NaN.
            raise ValueError("games times horizon leaves a last minibatch of one choice.")
        if task:
            self._check_task(values)
        return values

    def _check_task(self, values: Mapping[str, Any]) -> None:
        task = TASKS[values["task"]]
        least = _largest_update(values["games"], values["horizon"], self.league)
        if others := as_rules(values["rules"]).changes(task.rules):
            raise ValueError(f"The task {task.name} has other rules: {', '.join(others)}.")
        if self.named_opponents or self.start_from or values["learner"] != "batch_ppo":
            raise ValueError(f"A task is trained from nothing, by {BATCH_PPO} with {SELF_PLAY}.")
        if values["lookahead"]:
            raise ValueError("A task's budget counts no moves in copies, so it takes no lookahead.")
        if not least <= (values["steps"] or 0) <= task.steps:
            raise ValueError(
                f"The task {task.name} takes a budget in steps: from {least:,}, which is one "
                f"update, to {task.steps:,}."
            )

    def to_dict(self) -> dict[str, Any]:
        """As settings.json holds them. `TrainSettings(out, **that)` repeats the run."""
        values = {"format_version": FORMAT_VERSION} | self.given
        if self.rules:
            values["rules"] = as_rules(self.rules).to_dict()
        if self.opponents:
            values["opponent"] = _one_or_all([*map(_stored_name, self.opponents)])
        unsaved = "out", "resume", "overwrite", "in_process"
        return {name: value for name, value in values.items() if name not in unsaved}

    @property
    def opponents(self) -> tuple[AgentLike, ...]:
        return () if self.opponent is None else as_tuple(self.opponent)

    @property
    def named_opponents(self) -> list[AgentLike]:
        return [agent for agent in self.opponents if agent not in (SELF, LEAGUE)]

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
        """The share of the budget that is spent. A task's is when another update could pass it."""
        if self.steps and self.task:
            last_start = self.steps - _largest_update(self.games, self.horizon, self.league)
            return 1 if steps > last_start else steps / self.steps
        if self.steps:
            return min(steps / self.steps, 1)
        return min(seconds / 60 / (self.minutes or DEFAULT_MINUTES), 1)

    def schedule(self, progress: float) -> tuple[float, float]:
        """The learning rate and the entropy bonus."""
        entropy = self.entropy + (self.final_entropy - self.entropy) * progress
        # Adam's first steps are large, and can switch off most of a network for good.
        warm_up = min(0.1 + progress / WARM_UP, 1)
        return self.learning_rate * warm_up * (1 - progress), entropy


FLAGS = {setting.name: setting.metadata for setting in fields(TrainSettings) if setting.metadata}
TrainSettings.__doc__ = f"{TrainSettings.__doc__}".rstrip() + "".join(
    f"\n        {name}: {flag['meaning']}." for name, flag in FLAGS.items()
)


def _largest_update(games: int, horizon: int, league: bool) -> int:
    """In steps. A league's exploiter may collect a rollout too."""
    return games * horizon * (2 if league else 1)


def as_tuple(agents: Any) -> tuple[Any, ...]:
    return tuple(agents) if type(agents) in (list, tuple) else (agents,)


def _one_or_all(agents: Sequence[Any]) -> Any:
    return agents if len(agents) > 1 else agents[0]


def _stored_name(agent: AgentLike) -> str:
    """A Python object cannot be saved with the run, so its name stands in angle brackets."""
    return agent if isinstance(agent, str) else f"<{factory_for(agent).name}>"


def _unmet_needs(values: Mapping[str, Any]) -> dict[str, str]:
    """The settings that a run with these values would ignore, each with what it needs."""
    modes = [agent in (SELF, LEAGUE) for agent in as_tuple(values["opponent"])]
    has = {
        BATCH_PPO: values["learner"] == "batch_ppo",
        MASKABLE_PPO: values["learner"] == "maskable_ppo",
        SELF_PLAY: any(modes),
        A_POOL: any(modes) and (values["pool"] or not all(modes)),
        A_LEAGUE: LEAGUE in as_tuple(values["opponent"]),
    }
    needs = {name: flag["needs"] for name, flag in FLAGS.items() if "needs" in flag}
    return {name: need for name, need in needs.items() if not has[need]}


def _checked(name: str, value: Any) -> Any:
    if name in ("opponent", "exploit"):
        if not (agents := as_tuple(value)):
            raise ValueError("opponent must name at least one agent.")
        return _one_or_all(tuple(map(_checked_agent, agents)))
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

    kind, limits = FLAGS[name]["kind"], FLAGS[name]["limits"]
    if kind is str and isinstance(value, os.PathLike):
        value = _checked_agent(value)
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


def _checked_agent(agent: Any) -> Any:
    if isinstance(agent, os.PathLike):  # Absolute, or it might be read as a name.
        return os.fspath(Path(agent).expanduser().absolute())
    if isinstance(agent, str):
        return agent.lower() if agent.lower() in (SELF, LEAGUE) else agent
    check_form(agent)
    return agent


# Recipes


def read_recipe(recipe: str | os.PathLike[str]) -> dict[str, Any]:
    """The checked settings in a file or a shipped recipe. Those of each stage are in "stages"."""
    file = RECIPES.get(os.fspath(recipe).lower()) or Path(os.path.expanduser(recipe))  # noqa: PTH111
    if file.suffix.lower() not in (".toml", ".json"):
        raise ValueError(f"{recipe} is no .toml or .json file, and none of {', '.join(RECIPES)}.")
    with reading(file):
        text, is_toml = file.read_text(encoding="utf-8-sig"), file.suffix.lower() == ".toml"
        values = tomllib.loads(text) if is_toml else _migrated(json.loads(text))
        stages = values.pop("stages", None)
        shared = _checked_table(values)
        if "exploit" in shared:
            raise ValueError("exploit belongs in a stage, such as [stages.attack]")
        if stages is None:
            return shared
        if not (isinstance(stages, dict) and stages):
            raise ValueError("each stage is a table, such as [stages.first]")
        return shared | {"stages": {name: _checked_table(stages[name], shared) for name in stages}}


def on_top(values: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A budget replaces one of either kind, and single fields of the rules leave the others.

    An opponent that is replaced takes with it the settings that only it had a use for.
    """
    merged = dict(values)
    if changes.get("steps") or changes.get("minutes"):
        merged |= {"steps": None, "minutes": None}
    merged |= changes
    if isinstance(changes.get("rules"), Mapping):
        merged["rules"] = _rules_of(changes["rules"], values.get("rules"))
    if changes.get("opponent"):
        run = {"pool": 1} | merged | {"opponent": _checked("opponent", changes["opponent"])}
        unused = _unmet_needs(run | {"learner": "batch_ppo"}).keys() - {"discount", *changes}
        merged |= dict.fromkeys(unused & merged.keys())
    return merged


def _checked_table(table: Mapping[str, Any], shared: Mapping[str, Any] = {}) -> dict[str, Any]:
    values = on_top(shared, {key.lower().replace("-", "_"): table[key] for key in table})
    return {name: _checked(name, value) for name, value in values.items() if value is not None}


def _rules_of(table: Mapping[str, Any], base: RulesLike = None) -> RulesLike:
    """A value may be spelt as for `--rule`, since TOML has no `None`."""
    changes = dict(
        parse_rule(name, value) if isinstance(value, str) else (name, value)
        for name, value in table.items()
    )
    return as_rules(changes.pop("preset", base), **changes)


@contextmanager
def reading(file: Path | str) -> Iterator[None]:
    """Whatever is wrong with the file's content is told with its name."""
    try:
        yield
    except KeyError as error:
        raise ValueError(f"{file} cannot be used: it lacks {error}.") from None
    except UnicodeError:
        raise ValueError(f"{file} cannot be used: save it as UTF-8.") from None
    except (AttributeError, TypeError, ValueError) as error:
        raise ValueError(f"{file} cannot be used: {str(error).rstrip('.')}.") from None


# Stored versions


def take_version(header: dict[str, Any]) -> int:
    """Remove the versions from a file's header, and return that of its format."""
    version, observations = header.pop("format_version"), header.pop("observation_version", 0)
    if version not in range(1, FORMAT_VERSION + 1):
        raise ValueError(f"its format_version is {version!r}; this release reads {FORMAT_VERSION}")
    if observations != OBSERVATION_VERSION:
        raise ValueError(f"its observation_version is {observations!r}, not {OBSERVATION_VERSION}")
    return int(version)


def _migrated(saved: dict[str, Any]) -> dict[str, Any]:
    """Versions 1 and 2 had the ruling of `timed`, bare names, and settings that did not apply."""
    if (version := take_version(saved)) == FORMAT_VERSION:
        return saved
    # Each setting that only batch_ppo takes, at the value that asked nothing of it.
    plain: dict[str, Any] = {"network": "", "start_from": "", "learn_share": 1, "optimiser": "adam"}
    plain |= dict.fromkeys(("belief_width", "openings", "magnet", "haste"), 0)
    values = plain | saved
    values["rules"] = Rules.from_dict(saved["rules"])
    values["opponent"] = names = [_versioned(name, version) for name in as_tuple(saved["opponent"])]
    values["start_from"] = _versioned(values["start_from"], version)
    if values["learner"] == "auto":
        is_plain = plain.items() <= values.items() and values["reward"] != "win"
        one_agent = len(names) == 1 and names[0] not in (SELF, LEAGUE)
        values["learner"] = "maskable_ppo" if is_plain and one_agent else "batch_ppo"
    ignored = [*_unmet_needs(values), *(("width", "depth") if values["start_from"] else ())]
    return {name: value for name, value in values.items() if name not in ignored}


def _versioned(name: str, version: int) -> Any:
    """A bare name meant the newest player of its day, whose number is that of the format."""
    builtin = r"(.+=)?(random|greedy|expert|champion|search|hoarder)(-v\d)?(@\d+)?"
    if not (found := re.fullmatch(builtin, name.strip().lower())) or "/" in name:
        return _checked_agent(name)
    label, player, suffix, effort = found.groups("")
    if not suffix and player not in ("random", "greedy"):
        suffix = "-v1" if player == "hoarder" else f"-v{version}"
    return f"{name.strip()[: len(label)]}builtin:{player}{suffix}{effort}"
