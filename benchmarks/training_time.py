"""Where the time of a training run goes, for both learners with their default settings."""

import argparse
import cProfile
import pstats
import tempfile

from maumau_agents import TrainSettings, train

# For each learner: its opponent, and the functions, as (file, name), that make up each part.
LEARNERS = {
    "self-play": (
        "self",
        {
            "game": [("training/tables.py", "play"), ("batch.py", "states")],
            "rollout": [("batch_ppo.py", "_roll_out")],
        },
    ),
    "`MaskablePPO` against `greedy`": (
        "greedy",
        {
            "game": [("single_seat/sb3.py", "step_wait")],
            "rollout": [("ppo_mask.py", "collect_rollouts")],
        },
    ),
}


def seconds_in(stats, functions):
    return sum(
        cumulative
        for (path, _, name), (_, _, _, cumulative, _) in stats.stats.items()
        for file, function in functions
        if name == function and path.replace("\\", "/").endswith(file)
    )


def shares(opponent, parts, steps):
    with tempfile.TemporaryDirectory() as out:
        train(TrainSettings(out, opponent, steps=1, reports=0))  # Compiles and imports.
        profile = cProfile.Profile()
        profile.runcall(train, TrainSettings(out, opponent, steps=steps, reports=0, overwrite=True))
    stats = pstats.Stats(profile)
    total = seconds_in(stats, [("_ppo.py", "improve")])
    game, rollout = seconds_in(stats, parts["game"]), seconds_in(stats, parts["rollout"])
    features = seconds_in(stats, [("encoding.py", "__call__")])
    return [part / total for part in (game, features, rollout - game - features, total - rollout)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=2_000_000)
    steps = parser.parse_args().steps
    print("| learner | the game | encoding | choosing and storing | gradient steps |")
    print("| --- | --- | --- | --- | --- |")
    for name, (opponent, parts) in LEARNERS.items():
        cells = " | ".join(f"{share:.0%}" for share in shares(opponent, parts, steps))
        print(f"| {name} | {cells} |")


if __name__ == "__main__":
    main()
