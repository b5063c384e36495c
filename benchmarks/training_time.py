"""Where the time of a training run goes, for both learners with their default settings."""

import cProfile
import pstats
import tempfile

import maumau_agents

PARTS = "the game", "encoding", "choosing and storing", "gradient steps"
# A function is (file, name). For each learner: its settings, its rollout, and the game within that.
UPDATE, ENCODING = ("", "update"), ("networks/encoding.py", "__call__")
LEARNERS = {
    "self-play, own learner": (
        {"opponent": "self"},
        ("ppo/learner.py", "collect_rollout"),
        [("maumau_env/dispatcher.py", "step"), ("maumau_env/batch.py", "states")],
    ),
    "`MaskablePPO` against `greedy`": (
        {"opponent": "greedy", "learner": "maskable_ppo"},
        ("ppo_mask.py", "collect_rollouts"),
        [("envs/sb3.py", "step_wait")],
    ),
}


def seconds_in(stats, function):
    seconds = [
        cumulative
        for (path, _, name), (_, _, _, cumulative, _) in stats.stats.items()
        if name == function[1] and path.replace("\\", "/").endswith(function[0])
    ]
    if not seconds:
        raise LookupError(f"Training no longer calls {function[1]} in {function[0]}.")
    return max(seconds)


def shares(learner, steps, **settings):
    """Of each of `PARTS`."""
    own, rollout, game = LEARNERS[learner]
    for budget in (1, steps):  # The first run compiles and imports.
        with tempfile.TemporaryDirectory() as out:
            run = maumau_agents.TrainSettings(out, steps=budget, reports=0, **own, **settings)
            (profile := cProfile.Profile()).runcall(maumau_agents.train, run)
    stats = pstats.Stats(profile)
    total, encoding, rollout, *game = (
        seconds_in(stats, function) for function in (UPDATE, ENCODING, rollout, *game)
    )
    parts = sum(game), encoding, rollout - sum(game) - encoding, total - rollout
    return [part / total for part in parts]
