"""A recipe with stages: runs in turn, each in a folder of its own, that build on each other."""

import json
import os
import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from maumau_env import write_atomically

from .._util.progress import say
from .._util.signals import interruptible
from ..players.loading.factory import factory_for
from .exploit import train_exploiter
from .resolve import check_inputs, lasting_name, renamed, resolve_settings
from .run import check_ready, train, try_out
from .run_dir import RUN, STAGES, RunFolder
from .settings import FORMAT_VERSION, TrainSettings, on_top, read_recipe

STAGE = "stage:"  # Names the agent of an earlier stage.


@interruptible()
def train_stages(
    recipe: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    resume: bool = False,
    overwrite: bool = False,
    **changes: Any,
) -> dict[str, Path]:
    """Run each stage of a recipe in turn, in the folder `out/NAME`.

    Args:
        recipe: A TOML file with `[stages.NAME]` tables, or the name of a shipped recipe.
        out: The folder for all stages.
        resume: Go on where the recipe stopped, or begin if it has not.
        overwrite: Replace the stages in the folder.
        **changes: Fields of `TrainSettings` that go on top of every stage.

    Returns:
        The path of each stage's agent, by its name.

    Examples:
        >>> list(train_stages("hoarder-v1", "runs/h", steps=1, games=8, reports=0))
        ['first', 'trap', 'hoarder']
    """
    if not (tables := read_recipe(recipe).get("stages")):
        raise ValueError(f"{recipe} has no stages. Use train with TrainSettings.load.")
    if resume and overwrite:
        raise ValueError("Give resume or overwrite, not both.")
    folder, stages, stored = RunFolder(out), dict[str, TrainSettings](), {}
    for name, table in tables.items():  # A mistake in the last stage shows before the first runs.
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]*", name):
            raise ValueError(f"A stage's name has small letters, digits, - and _, not {name!r}.")
        values = on_top(table, {**changes, "out": Path(out, name)})
        if "exploit" in values:
            values["opponent"] = values.pop("exploit")
        stages[name] = renamed(TrainSettings(**values), partial(_checked_name, list(stages)))
        check_inputs(replace(stages[name], out=out))
        stored[name] = stages[name].to_dict()
        del stored[name]["format_version"]
        if "exploit" in table:
            stored[name]["exploit"] = stored[name].pop("opponent")

    check_ready(first := next(iter(stages.values())))
    with folder.lock():
        if not folder.resumes(STAGES, resume, overwrite):
            try_out(resolve_settings(replace(first, resume=False, overwrite=True)))
            _clear(folder, list(stages))
        for settings in map(_placed, stages.values()):
            if settings.resume:
                resolve_settings(settings)  # It must agree with the run that has begun.
        content = {"format_version": FORMAT_VERSION, "stages": stored}
        write_atomically(folder.recipe, json.dumps(content, indent=2))
        paths: dict[str, Path] = {}
        for name, table in tables.items():
            say(f"Stage {name}, {len(paths) + 1} of {len(stages)}")
            settings = _placed(stages[name])
            try:
                paths[name] = train_exploiter(settings) if "exploit" in table else train(settings)
            except KeyboardInterrupt:
                raise KeyboardInterrupt(f"--resume goes on with {name} in {folder.path}.") from None
    return paths


def _checked_name(earlier: list[str], agent: str) -> str:
    if not agent.startswith(STAGE):
        return agent if factory_for(agent).builtin else lasting_name(agent)
    if agent.removeprefix(STAGE) not in earlier:
        raise ValueError(f"{agent} names no earlier stage.")
    return agent


def _placed(stage: TrainSettings) -> TrainSettings:
    """With the files of the earlier stages' agents, and set to resume if it has begun."""

    def file_of(agent: str) -> str:
        earlier = RunFolder(Path(stage.out).parent / agent.removeprefix(STAGE))
        return str(earlier.agent) if agent.startswith(STAGE) else agent

    begun = RunFolder(stage.out).holds() == RUN
    return replace(renamed(stage, file_of), resume=begun, overwrite=False)


def _clear(folder: RunFolder, names: list[str]) -> None:
    """All at once, or a later resume would take an old stage for one of the new recipe."""
    if folder.holds() == STAGES:
        names = [*names, *read_recipe(folder.recipe)["stages"]]
    elif folder.recipe.exists():
        raise ValueError(f"{folder.recipe} is no part of a run, so it is not written over.")
    for stage in (RunFolder(folder.path / Path(name).name) for name in names):
        if stage.holds() == RUN:
            with stage.lock():
                stage.clear()
