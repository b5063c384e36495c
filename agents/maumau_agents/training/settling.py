"""From the settings that a user gave to those that a run uses: a new run's, or a stored one's."""

from dataclasses import replace
from pathlib import PureWindowsPath
from typing import Any

from maumau_env import as_rules, as_seed, format_rule

from ..players.loading.factory import AgentLike, factory_for
from ..players.loading.spec import anchored, builtin_name
from .recipes import SELF_PLAY_DEFAULTS, league_defaults
from .run_dir import RunFolder
from .settings import FREE, SELF, TrainSettings, mode_of


def settle(given: TrainSettings) -> TrainSettings:
    """Refuses a folder that must not be used, and writes nothing."""
    folder = RunFolder(given.out)
    if folder.path.exists() and not folder.path.is_dir():
        raise ValueError(f"{folder.path} is a file, and a run needs a folder.")
    if folder.seeds():
        raise ValueError(f"{folder.path} holds the runs of several seeds, and needs --seeds.")
    if given.resume and folder.settings.exists():
        return _resumed(given, folder.load_settings())
    if folder.checkpoint.exists() and not (folder.settings.exists() or given.overwrite):
        raise ValueError(f"{folder.settings} is missing, so the run in that folder cannot go on.")
    if given.resume and not (given.steps or given.minutes):
        raise ValueError(f"There is no run to resume in {folder.path}.")
    if not given.overwrite and folder.holds_work():
        advice = "--resume to go on with its run, " if folder.settings.exists() else ""
        raise ValueError(f"{folder.path} is not empty. Use {advice}--overwrite or another --out.")
    run = replace(
        given,
        resume=False,
        seed=as_seed(given.seed),
        opponent=tuple(map(_lasting, given.opponents)),
        start_from=builtin_name(given.start_from) or given.start_from,
        network=anchored(given.network),
    )
    if run.self_play:
        run = run.with_defaults(league_defaults(run.given) if run.league else SELF_PLAY_DEFAULTS)
    if run.league and run.pool < 2:
        raise ValueError("A league needs a pool of 2 or more.")
    return run


def _lasting(opponent: AgentLike) -> AgentLike:
    """A name that means the same in every folder and every release."""
    if not isinstance(opponent, str) or mode_of(opponent) == SELF:
        return opponent
    return builtin_name(opponent) or anchored(opponent)


def _resumed(given: TrainSettings, run: TrainSettings) -> TrainSettings:
    changes = given.given
    if lost := [name for name in run.opponent_names if not _can_be_found(name)]:
        if "opponent" not in changes:  # A Python object, or a file that has moved.
            raise ValueError(
                f"The run in {run.out} trains against {lost[0]}, which cannot be found from here. "
                "Give it as the opponent again."
            )
        run = replace(run, opponent=tuple(map(_lasting, given.opponents)))
    for name in changes.keys() - FREE - {"out"}:
        if conflict := _conflict(name, given, run):
            raise ValueError(f"The run in {run.out} has {conflict}.")
    return run.adjusted_by(given)


def _conflict(name: str, given: TrainSettings, run: TrainSettings) -> str | None:
    if name == "rules":
        kept, typed = as_rules(run.rules), as_rules(given.rules)
        return "; ".join(
            f"{field}={format_rule(getattr(kept, field))}, not {format_rule(value)}"
            for field, value in typed.changes(kept).items()
        )
    if name == "opponent":
        pairs = zip(given.opponents, run.opponents, strict=False)
        same = len(given.opponents) == len(run.opponents) and all(_names(*pair) for pair in pairs)
        return None if same else f"opponent={run.opponent_name}, not {given.opponent_name}"
    ours, theirs = getattr(given, name), getattr(run, name)
    same = _names(ours, theirs) if name == "start_from" else ours == theirs
    if name == "network":  # The run has its copy, so the file may have moved.
        same = PureWindowsPath(ours).name == PureWindowsPath(theirs).name
    return None if same else f"{name}={theirs}, not {ours}"


def _names(typed: Any, kept: Any) -> bool:
    """A bare name fits any version, so that a job can use one command across releases."""
    if not (isinstance(typed, str) and isinstance(kept, str)):
        return typed is kept
    (player, _, effort), (version, _, kept_effort) = (text.partition("@") for text in (typed, kept))
    bare = version.startswith(f"{player.lower()}-v") and effort == kept_effort
    same_mode = mode_of(typed) and mode_of(typed) == mode_of(kept)
    return bool(kept in (typed, _lasting(typed)) or same_mode or (bare and builtin_name(kept)))


def _can_be_found(opponent: str) -> bool:
    try:
        return bool(mode_of(opponent) or factory_for(opponent))
    except ValueError:
        return False
