"""Data sets for offline learning: a `folder` of Parquet `shards`, with a card."""

import os
from numbers import Real
from pathlib import Path
from typing import Any

from maumau_env import OBSERVATION_VERSION, Reward, Rules, RulesLike, __version__, as_seed, in_range
from maumau_env._util.checks import as_reward

from .._util.extras import require_extra
from .._util.outputs import lock_directory
from .._util.progress import Progress
from .._util.seeds import derive_seed
from .._util.signals import interruptible
from ..evaluation import AgentRegistry, Agents
from ..play_loop import Isolation, open_driver, reuse_processes
from ..players.loading.factory import AgentFactory, rules_for

__all__ = ["write_dataset"]

MAX_MATCHES = 10**9
SHARD_POINTS = 150_000  # A match is about as long as its target, so this is 1,000 standard ones.
LARGEST_SHARD = 8000
LARGEST_IF_SLOW = 125  # A signal costs the shard in hand.


@interruptible()
@reuse_processes()
def write_dataset(
    agents: Agents,
    out: str | os.PathLike[str],
    rules: RulesLike = None,
    matches: int = 10_000,
    seed: int | None = None,
    *,
    epsilon: float = 0.0,
    skip_forced: bool = False,
    chat: bool = False,
    reward: Reward = "win",
    resume: bool = False,
    move_seconds: float | None = None,
    in_process: bool = False,
    progress: Progress = False,
) -> dict[str, Any]:
    """Let agents play, and write a row for each move as Parquet. It needs the `data` extra.

    Args:
        agents: One agent, a list, or a mapping from labels. Each match seats them at random.
        out: The folder for the shards and their card.
        rules: By default those that the agents were trained under, or the standard game.
        matches: How many, each with a deal of its own.
        seed: By default a new one, so that no two data sets share a match. The card keeps it.
        epsilon: The share of the choices that is replaced by a random legal action.
        skip_forced: Leave out the moves that had no alternative.
        chat: Write a row for each seat of a match instead: its conversation in `TextEnv`.
        reward: What the rewards and returns count: `"win"` or `"points"`.
        resume: Check the shards of an earlier call with the same arguments, and write the others.
        move_seconds: A bot's time for one choice, by default a minute.
        in_process: Run bot files in this process and without a limit, for a debugger.
        progress: A flag, or a function of (finished, total).

    Returns:
        The card: the settings, and the numbers of `matches`, `rows` and `rounds`.

    Examples:
        >>> card = write_dataset(["expert", "greedy"], "data", "prsi", matches=20, epsilon=0.1)
        >>> card["complete"], card["matches"], card["shards"]
        (True, 20, 1)
    """
    require_extra("data", "A data set", "pyarrow")
    from .folder import FORMAT, VERSION, check_same, fill, rules_to_go_on, settings_in

    folder, isolation = Path(out).absolute(), Isolation(move_seconds, in_process)
    matches, epsilon = in_range("matches", matches, 1, MAX_MATCHES), _as_share(epsilon)
    factories = AgentRegistry().enter(agents, "agents")
    earlier = settings_in(folder) if resume else None
    rules = rules_to_go_on(earlier, rules) if earlier else rules_for(factories, rules)
    seed = as_seed(earlier["seed"] if earlier and seed is None else seed)
    factories = [factory.under(rules) for factory in factories]
    largest = LARGEST_SHARD if all(factory.quick for factory in factories) else LARGEST_IF_SLOW
    settings: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "observation_version": OBSERVATION_VERSION,
        "maumau_version": __version__,
        "agents": [_identity(factory, rules, seed, isolation) for factory in factories],
        "rules": rules.to_dict(),
        "seed": seed,
        "epsilon": epsilon,
        "skip_forced": bool(skip_forced),
        "chat": bool(chat),
        "reward": as_reward(reward),
        "matches_wanted": matches,
        "shard_matches": min(SHARD_POINTS // rules.target_score, largest),
    }
    size = (settings | (earlier or {}))["shard_matches"]  # Version 1 did not store it.
    if earlier:
        check_same(folder, earlier, settings)
    with lock_directory(folder, f"Another run is writing to {out}."):
        if settings_in(folder) != earlier:
            raise ValueError(f"{out} already holds a data set. Name another folder, or --resume.")
        return fill(folder, earlier or settings, size, factories, isolation, progress)


def _as_share(epsilon: float) -> float:
    if isinstance(epsilon, bool) or not isinstance(epsilon, Real):
        raise TypeError(f"epsilon must be a number, not {epsilon!r}.")
    if not 0 <= float(epsilon) <= 1:
        raise ValueError(f"epsilon must be from 0 to 1, not {epsilon}.")
    return float(epsilon)


def _identity(
    factory: AgentFactory, rules: Rules, seed: int, isolation: Isolation
) -> dict[str, Any]:
    """It makes the agent, so one that cannot play is refused before there is a folder."""
    with open_driver(factory, rules, derive_seed(seed, "agent"), isolation) as driver:
        provenance = driver.provenance
    return {
        "name": factory.name,
        "full_name": factory.full_name,
        "sha256": factory.sha256,
        "weights_sha256": provenance.weights_sha256,
        "unfamiliar_rules": list(provenance.unfamiliar_rules),
    }
