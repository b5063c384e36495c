"""A data set's folder: a shard at a time, and after each the card that says what is there."""

import json
import os
from collections.abc import Sequence
from importlib.metadata import version
from numbers import Real
from pathlib import Path
from typing import Any, get_args

from maumau_env import (
    OBSERVATION_VERSION,
    Reward,
    Rules,
    RulesLike,
    as_rules,
    as_seed,
    in_range,
    write_atomically,
)

from .._util.extras import require_extra
from .._util.locks import lock_directory
from .._util.progress import Progress, progress_meter
from .._util.seeds import derive_seed
from .._util.signals import defer_signals, interruptible
from .._util.surroundings import undisturbed
from ..evaluation import AgentRegistry, Agents
from ..players.backend import LocalBackend
from ..players.loading.factory import AgentFactory
from .matches import play_matches

FORMAT, VERSION = "maumau dataset", 1
CARD = "_card.json"  # Readers of a Parquet folder pass over a name that begins with "_".
MAX_MATCHES = 10**9
SHARD_POINTS = 150_000  # A match is about as long as its target, so this is 1,000 standard ones.
LARGEST_SHARD = 8000
LARGEST_IF_SLOW = 125  # A signal costs the shard in hand.


@interruptible()
@undisturbed()
def write_dataset(
    agents: Agents,
    out: str | os.PathLike[str],
    rules: RulesLike = None,
    matches: int = 10_000,
    seed: int | None = 0,
    *,
    epsilon: float = 0.0,
    skip_forced: bool = False,
    reward: Reward = "win",
    resume: bool = False,
    progress: Progress = False,
) -> dict[str, Any]:
    """Let the agents play, write a row for each move into the folder `out`, and return its card.

    Each match has its own deal and a random seating. A share `epsilon` of the choices is replaced
    by a random legal action. `resume` goes on with an interrupted call of the same arguments.
    """
    require_extra("data", "A data set", "pyarrow")
    from .columns import MEANINGS, to_parquet

    rules, seed, folder = as_rules(rules), as_seed(seed), Path(out).absolute()
    matches, epsilon = in_range("matches", matches, 1, MAX_MATCHES), _as_share(epsilon)
    if reward not in get_args(Reward):
        raise ValueError(f"reward must be 'win' or 'points', not {reward!r}.")
    recipes = AgentRegistry().enter(agents, "agents")
    settings = {
        "format": FORMAT,
        "version": VERSION,
        "observation_version": OBSERVATION_VERSION,
        "maumau_version": version("maumau"),
        "agents": [_identity(recipe, rules, seed) for recipe in recipes],
        "rules": rules.to_dict(),
        "seed": seed,
        "epsilon": epsilon,
        "skip_forced": bool(skip_forced),
        "reward": reward,
        "matches_wanted": matches,
    }
    metadata, size = {"maumau": json.dumps(settings)}, _shard_size(rules, recipes)
    card: dict[str, Any] = settings | {"complete": False, "matches": 0, "rows": 0, "shards": 0}
    card["columns"] = MEANINGS
    with (
        lock_directory(folder, f"Another run is writing to {out}."),
        progress_meter(progress, matches) as show,
    ):
        card = _card_so_far(folder, settings, resume) or card
        try:
            while (start := card["matches"]) < matches:
                numbers = range(start, min(start + size, matches))
                played = play_matches(
                    numbers, recipes, rules, seed, epsilon, lambda n: show(card["matches"] + n)
                )
                content, rows = to_parquet(played, reward, skip_forced, metadata)
                _add_shard(folder, card, content, len(numbers), rows)
                del played, content  # Or two shards would be in memory at once.
        except KeyboardInterrupt:
            kept = f"{out} holds {card['matches']:,} matches, and --resume goes on from there."
            raise KeyboardInterrupt(kept) from None
    return card


def _as_share(epsilon: float) -> float:
    if isinstance(epsilon, bool) or not isinstance(epsilon, Real):
        raise TypeError(f"epsilon must be a number, not {epsilon!r}.")
    if not 0 <= float(epsilon) <= 1:
        raise ValueError(f"epsilon must be from 0 to 1, not {epsilon}.")
    return float(epsilon)


def _identity(recipe: AgentFactory, rules: Rules, seed: int) -> dict[str, Any]:
    """It makes the agent, so one that cannot play is refused before there is a folder."""
    origin = LocalBackend(recipe.make(rules, derive_seed(seed, "agent"))).provenance()
    return {
        "name": recipe.name,
        "full_name": recipe.full_name,
        "sha256": recipe.sha256,
        "weights_sha256": origin.weights_sha256,
        "unfamiliar_rules": list(origin.unfamiliar_rules),
    }


def _shard_size(rules: Rules, recipes: Sequence[AgentFactory]) -> int:
    largest = LARGEST_SHARD if all(recipe.quick for recipe in recipes) else LARGEST_IF_SLOW
    return min(SHARD_POINTS // rules.target_score, largest)


def _card_so_far(folder: Path, settings: dict[str, Any], resume: bool) -> dict[str, Any] | None:
    """The card to go on from, or `None` in a folder without a data set."""
    path = folder / CARD
    if not path.exists():
        if any(folder.glob("*.parquet")):
            raise ValueError(f"{folder} already holds Parquet files, and no {CARD} to resume from.")
        return None
    if not resume:
        raise ValueError(f"{folder} already holds a data set. Name another folder, or --resume.")
    try:
        card: dict[str, Any] = dict(json.loads(path.read_bytes()))
        names = [_shard_name(number) for number in range(card["shards"])]
        stored = _details(card)
    except (ValueError, TypeError, KeyError):
        raise ValueError(f"{path} is no card of a data set.") from None
    for key, value in _details(settings).items():
        if stored.get(key) != value:
            raise ValueError(f"{folder} was begun with {key} {stored.get(key)}, not {value}.")
    for name in names:
        if not (folder / name).exists():
            raise ValueError(f"{folder} has lost its shard {name}.")
    return card


def _details(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings one by one, so that a refusal can name the one that differs."""
    rest = {key: value for key, value in settings.items() if key not in ("rules", "agents")}
    agents = settings["agents"]
    details = {"agents": ", ".join(agent["name"] for agent in agents)}
    details |= vars(Rules.from_dict(settings["rules"]))
    details |= {f"{agent['name']}'s {key}": agent[key] for agent in agents for key in agent}
    return details | rest


def _add_shard(folder: Path, card: dict[str, Any], content: bytes, matches: int, rows: int) -> None:
    with defer_signals() as interrupted:
        write_atomically(folder / _shard_name(card["shards"]), content)
        for key, more in {"matches": matches, "rows": rows, "shards": 1}.items():
            card[key] += more
        card["complete"] = card["matches"] == card["matches_wanted"]
        write_atomically(folder / CARD, json.dumps(card, indent=2) + "\n")
    if interrupted.is_set():
        raise KeyboardInterrupt


def _shard_name(number: int) -> str:
    return f"part-{number:06}.parquet"
