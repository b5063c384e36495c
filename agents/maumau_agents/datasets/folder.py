"""A data set's folder: a shard at a time, and after each the card that says what is there."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from maumau_env import Rules, RulesLike, as_rules, write_atomically

from .._util.progress import Progress, progress_meter
from .._util.signals import Interrupted, defer_signals
from ..evaluation.arena import ROUND_COUNTS
from ..play_loop import Isolation
from ..players.loading.factory import AgentFactory
from . import shards, transcripts
from .shards import Counts, Settings

FORMAT, VERSION = "maumau dataset", 2
CARD = "_card.json"  # Readers of a Parquet folder pass over a name that begins with "_".

_NOT_SETTINGS = "complete", "matches", "rows", *ROUND_COUNTS, "shards", "columns"
_DAMAGE = OSError, ValueError, TypeError, KeyError  # What reading a broken or foreign file raises.


def fill(
    folder: Path,
    settings: Settings,
    size: int,
    factories: Sequence[AgentFactory],
    isolation: Isolation,
    progress: Progress,
) -> dict[str, Any]:
    """Check the shards that are there, and write the others."""
    wanted = range(settings["matches_wanted"])
    counted = ["matches", "rows", *(ROUND_COUNTS if settings["version"] > 1 else ())]
    card = settings | {"complete": False} | dict.fromkeys([*counted, "shards"], 0)
    card["columns"] = transcripts.MEANINGS if settings.get("chat") else shards.MEANINGS

    def add(counts: Counts) -> None:
        for key in counted:
            card[key] += counts[key]
        card["shards"] += 1
        card["complete"] = card["matches"] == len(wanted)

    def write_card() -> None:
        write_atomically(folder / CARD, json.dumps(card, indent=2) + "\n")

    with progress_meter(progress, len(wanted)) as show:
        for path in sorted(folder.glob("*.parquet")):
            add(_checked_counts(path, wanted, size, settings))
            show(card["matches"])
        if card["shards"]:
            write_card()
        try:
            for number in range(math.ceil(len(wanted) / size)):
                if (path := folder / f"part-{number:06}.parquet").exists():
                    continue
                numbers = wanted[number * size :][:size]
                content, counts = shards.make_shard(
                    numbers, factories, settings, isolation, lambda n: show(card["matches"] + n)
                )
                with defer_signals() as interrupted:
                    write_atomically(path, content)
                    add(counts)
                    write_card()
                if interrupted.is_set():
                    raise KeyboardInterrupt
        except KeyboardInterrupt:
            kept = f"{folder} holds {card['matches']:,} matches, and --resume goes on from there."
            raise Interrupted(kept) from None
    return card


# Resuming


def settings_in(folder: Path) -> Settings | None:
    """Those of the card, or else of the first shard, which is written before it."""
    card, first = folder / CARD, min(folder.glob("*.parquet"), default=None)
    if not (source := card if card.exists() else first):
        return None
    try:
        stored = json.loads(card.read_bytes()) if source == card else shards.settings_of(source)
        kind, version = stored["format"], stored["version"]
        if known := kind == FORMAT and version in shards.SEED_BITS:
            _details(stored)
    except _DAMAGE as error:
        raise _refusal(source, error) from None
    if not known:
        raise ValueError(
            f"{source} has version {version} of {kind!r}, which this release cannot go on with."
        )
    return {key: value for key, value in stored.items() if key not in _NOT_SETTINGS}


def rules_to_go_on(earlier: Settings, given: RulesLike) -> Rules:
    """The same arguments mean the same rules, though the defaults of version 1 were others."""
    stored = Rules.from_dict(earlier["rules"])
    rules = stored if given is None else as_rules(given)
    if earlier["version"] > 1:
        return rules
    left_at_default = as_rules("timed").changes().keys() - rules.changes().keys()
    return replace(rules, **{field: getattr(stored, field) for field in left_at_default})


def check_same(folder: Path, earlier: Settings, settings: Settings) -> None:
    stored = _details(earlier)
    for key, value in _details(settings).items():
        if stored.get(key) != value:
            raise ValueError(f"{folder} was begun with {key} {stored.get(key)}, not {value}.")


def _details(settings: Settings) -> dict[str, Any]:
    """What decides the rows, one by one, so that a refusal can name the one that differs."""
    agents = settings["agents"]
    details = {"agents": ", ".join(agent["name"] for agent in agents)}
    details |= vars(Rules.from_dict(settings["rules"]))
    for key in "full_name", "sha256", "weights_sha256":
        details |= {f"{agent['name']}'s {key}": agent[key] for agent in agents}
    details["chat"] = settings.get("chat", False)
    keys = "observation_version", "seed", "epsilon", "skip_forced", "reward", "matches_wanted"
    return details | {key: settings[key] for key in keys}


def _checked_counts(path: Path, wanted: range, size: int, settings: Settings) -> Counts:
    named = re.fullmatch(r"part-(\d{6,})\.parquet", path.name)
    numbers = wanted[int(named[1]) * size :][:size] if named else range(0)
    try:
        return shards.checked_counts(path, numbers, settings)
    except _DAMAGE as error:
        raise _refusal(path, error) from None


def _refusal(path: Path, error: Exception) -> ValueError:
    return ValueError(
        f"{path} is damaged, or no part of this data set ({error!s:.200}). "
        "Move it away, and --resume writes what is missing."
    )
