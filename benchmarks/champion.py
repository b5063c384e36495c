"""What `champion-v3` wins, how its rounds end, and whether that hangs on blocked rounds."""

import tempfile

from figures import SEED, store, win_rate

from maumau_agents import TrainSettings, evaluate, train
from maumau_env import Rules

CHAMPION = "champion-v3"
OPPONENTS = "greedy", "champion-v1", "champion-v2", "hoarder-v1", "expert-v2"
MATCHES, STALLER_MATCHES, STALLER_STEPS = 10_000, 1_000, 14_000_000
SEARCH_MATCHES = 1_000


def row(label, opponent, matches):
    tables = Rules(), Rules(max_round_turns=800), Rules(max_redeals=0)
    usual, *others = (evaluate([CHAMPION], [opponent], t, matches, SEED)[0] for t in tables)
    endgames = f"{usual.endgame_rounds / usual.rounds:.0%}"
    blocked = f"{usual.blocked_rounds} of {usual.rounds:,}"
    return [label, win_rate(usual), endgames, blocked, *map(win_rate, others)]


def staller(out):
    """From nothing: one that starts from a champion learns far less of stalling."""
    how = {
        "reward": "stall",
        "sampled": True,
        "entropy": 0.03,
        "final_entropy": 0.003,
        "reports": 0,
    }
    return train(TrainSettings(out, ["greedy", CHAMPION], steps=STALLER_STEPS, seed=SEED, **how))


if __name__ == "__main__":
    rows = [row(f"`{name}`", name, MATCHES) for name in OPPONENTS]
    with tempfile.TemporaryDirectory() as out:
        rows.append(row("a staller", staller(out), STALLER_MATCHES))
    header = ["against", f"`{CHAMPION}` wins", "endgames", "blocked rounds"]
    header += ["wins with 800 turns", "wins with no redeals"]
    method = (
        f"A win rate is {MATCHES:,} two-player matches on seed {SEED}, with its 95% interval. The "
        f"staller trains against it and `greedy` for {STALLER_STEPS:,} steps with "
        f"`--reward stall`, and plays {STALLER_MATCHES:,}."
    )
    store("champion", header, rows, method)

    results = evaluate(["search-v3"], OPPONENTS[:2], matches=SEARCH_MATCHES, seed=SEED)
    rows = [[f"`{result.opponent}`", win_rate(result)] for result in results]
    method = (
        f"A row is {SEARCH_MATCHES:,} two-player matches on seed {SEED}, with its 95% interval. "
        f"Of their {results.rounds:,} rounds, {results.blocked_rounds} were blocked."
    )
    store("search", ["against", "`search-v3` wins"], rows, method)
