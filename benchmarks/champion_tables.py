"""What `champion-v3` wins under `german` and `prsi`."""

from itertools import product

from figures import SEED, store, win_rate

from maumau_agents import evaluate
from maumau_env import Rules

MATCHES, SEARCH_MATCHES = 12_000, 1_200
OPPONENTS = "greedy", "expert-v2", "hoarder-v1", "champion-v1", "champion-v2", "search-v2"


def row(preset, seats):
    rules, results = Rules.preset(preset, num_players=seats), []
    for name in OPPONENTS:
        matches = SEARCH_MATCHES if name.startswith("search") else MATCHES
        results += evaluate(["champion-v3"], [name], rules, matches, SEED)
    blocked, rounds = sum(r.blocked_rounds for r in results), sum(r.rounds for r in results)
    return [f"`{preset}`, {seats}", *map(win_rate, results), f"{blocked} of {rounds:,}"]


if __name__ == "__main__":
    tables = product(("german", "prsi"), (2, 3, 4))
    header = ["rules, players", *(f"`{name}`" for name in OPPONENTS), "blocked rounds"]
    method = (
        f"What `champion-v3` wins against copies of each, in {MATCHES:,} matches, or "
        f"{SEARCH_MATCHES:,} with a search, on seed {SEED}, with its 95% interval."
    )
    store("champion_tables", header, [row(*table) for table in tables], method)
