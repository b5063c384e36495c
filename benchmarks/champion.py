"""What `champion-v3` wins, how its rounds end, and whether that hangs on blocked rounds."""

import tempfile

from figures import SEED, store, win_rate

from maumau_agents import TrainSettings, evaluate, train
from maumau_env import Rules

CHAMPION = "champion-v3"
OPPONENTS = "greedy", "champion-v1", "champion-v2", "hoarder-v1"
MATCHES, STALLER_MATCHES, STALLER_STEPS = 10_000, 2_000, 3_000_000


def row(label, opponent, matches):
    tables = Rules(), Rules(max_round_turns=800), Rules(max_redeals=0)
    usual, *others = (evaluate([CHAMPION], [opponent], t, matches, SEED)[0] for t in tables)
    endgames = f"{usual.endgame_rounds / usual.rounds:.0%}"
    blocked = f"{usual.blocked_rounds} of {usual.rounds:,}"
    return [label, win_rate(usual), endgames, blocked, *map(win_rate, others)]


def staller(out):
    how = {"reward": "stall", "start_from": "champion-v2", "sampled": True, "reports": 0}
    how |= {"learning_rate": 0.001, "entropy": 0.02, "final_entropy": 0.005}
    return train(TrainSettings(out, CHAMPION, steps=STALLER_STEPS, seed=SEED, **how))


if __name__ == "__main__":
    rows = [row(f"`{name}`", name, MATCHES) for name in OPPONENTS]
    with tempfile.TemporaryDirectory() as out:
        rows.append(row("a staller", staller(out), STALLER_MATCHES))
    header = ["against", f"`{CHAMPION}` wins", "endgames", "blocked rounds"]
    header += ["wins with 800 turns", "wins with no redeals"]
    method = (
        f"A win rate is {MATCHES:,} two-player matches on seed {SEED}, with its 95% interval. The "
        f"staller trains against it for {STALLER_STEPS:,} steps with `--reward stall`, and plays "
        f"{STALLER_MATCHES:,}."
    )
    store("champion", header, rows, method)
