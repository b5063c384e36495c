"""How often a round reaches the endgame or is blocked, in pairings of the built-in players."""

from itertools import combinations_with_replacement, product

import numpy as np
from figures import SEED, store
from rich.progress import track

from maumau_agents import PlayLoop
from maumau_env import Batch, Rules

PLAYERS = "random", "greedy", "expert-v1", "expert-v2", "champion-v1", "champion-v2", "hoarder-v1"
SEARCHERS = "search-v1@4", "search-v2@4"
ROUNDS, SEARCH_ROUNDS = 10_000, 20


def count(rules, pair, wanted, seed=SEED):
    """Rounds, endgames and blocked rounds, of whole matches with the two in alternate seats."""
    totals, matches = np.zeros(3, int), max(wanted // 20, 2)
    while totals[0] < wanted:
        batch = Batch(rules, matches, seed + totals[0], renew=False)
        seating = np.add.outer(range(matches), range(rules.num_players)) % 2
        loop = PlayLoop(batch, pair, seating, seed=seed)
        loop.run()
        totals += [loop.rounds.sum(), loop.endgame_rounds.sum(), loop.blocked_rounds.sum()]
        matches = int((wanted - totals[0]) / loop.rounds.mean()) + 1
    return totals


def row(preset, seats):
    rules = Rules.preset(preset, num_players=seats)
    pairs = list(combinations_with_replacement([*PLAYERS, *SEARCHERS], 2))
    counts = {
        pair: count(rules, pair, SEARCH_ROUNDS if pair[1] in SEARCHERS else ROUNDS)
        for pair in track(pairs, f"{preset}, {seats} players")
    }
    rounds, _, blocked = sum(counts.values())
    worst = max(pairs, key=lambda pair: counts[pair][2] / counts[pair][0])
    most = f"{counts[worst][2]} of {counts[worst][0]:,}: `{worst[0]}`, `{worst[1]}`"
    endgames = (counts[name, name] for name in ("greedy", "champion-v1", "random"))
    shares = [f"{endgame / total:.1%}" for total, endgame, _ in endgames]
    return [f"`{preset}`", str(seats), f"{blocked} of {rounds:,}", most if blocked else "", *shares]


if __name__ == "__main__":
    header = ["rules", "players", "blocked rounds", "most in one pairing"]
    header += ["endgames of `greedy`", "of `champion-v1`", "of `random`"]
    rows = [row(*table) for table in product(("standard", "german", "prsi"), (2, 3, 4))]
    method = (
        f"Each pairing of {len(PLAYERS + SEARCHERS)} built-in players, a player with itself too, "
        f"plays whole matches until {ROUNDS:,} rounds have ended; a `search` plays "
        f"{SEARCH_ROUNDS}, with an effort of 4. The endgames are those of a player against itself."
    )
    store("blocked", header, rows, method)
