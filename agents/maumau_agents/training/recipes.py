"""Defaults for the kinds of run that need others than `TrainSettings` has."""

import os
from collections.abc import Mapping
from typing import Any

MOST_THREADS = 8  # The products are small, and more threads only wait for each other.

# Half the rows, in as many gradient steps: more games in the same time, and a stronger agent.
SELF_PLAY_DEFAULTS: dict[str, Any] = {"minibatch": 1024, "learn_share": 0.5}

# A league explores, and settles slowly. docs/training.md gives the reasons.
LEAGUE_DEFAULTS: dict[str, Any] = {
    "sampled": True,
    "width": 256,
    "gae_lambda": 0.85,
    "games": 4096,
    "haste": 0.001,
    "optimiser": "soap",
    "minibatch": 4096,
    "learn_share": 5 / 16,  # Five whole minibatches.
    "learning_rate": 6e-3,
    "entropy": 0.08,
    "final_entropy": 0.01,
    "magnet": 0.05,
    "openings": 0.4,
    "reward": "win",
    "pool": 6,
    "pool_share": 0.2,
}
LEAGUE_WITH_ADAM = {"minibatch": 1024, "learning_rate": 1.5e-3}

# An attack starts strong, so it takes smaller steps.
ATTACK_DEFAULTS: dict[str, Any] = {
    "learner": "batch_ppo",
    "minibatch": 1024,
    "learn_share": 0.25,
    "learning_rate": 6e-4,
    "entropy": 0.04,
    "final_entropy": 0.005,
    "openings": 0.1,
    "reports": 5,
}

# What a league's attackers do otherwise than its main player. They too must see long hands.
LEAGUE_ATTACK: dict[str, Any] = {
    **{name: value for name, value in ATTACK_DEFAULTS.items() if name != "openings"},
    **dict.fromkeys(("pool", "magnet", "belief_width", "haste"), 0),
    "optimiser": "adam",
}


def league_defaults(given: Mapping[str, Any]) -> dict[str, Any]:
    usable = getattr(os, "sched_getaffinity", None)
    cores = len(usable(0)) if usable else os.cpu_count() or 1
    for_adam = LEAGUE_WITH_ADAM if given.get("optimiser") == "adam" else {}
    return LEAGUE_DEFAULTS | for_adam | {"threads": min(cores, MOST_THREADS)}
