"""The win rates of the built-in players."""

from figures import SEED, store, win_rate

from maumau_agents import evaluate
from maumau_env import Rules

SEATS = 2, 3, 4
MATCHES, SEARCH_MATCHES = 12_000, 1_200


def ladder(name, opponent, entries):
    """`entries` are a player, a preset, and the sizes of table at which it is measured."""
    rows, rounds, blocked = [], 0, 0
    for player, preset, sizes in entries:
        cells = dict.fromkeys(SEATS, "")
        for seats in sizes:
            matches = SEARCH_MATCHES if player.startswith("search") else MATCHES
            rules = Rules.preset(preset, num_players=seats)
            (result,) = evaluate([player], [opponent], rules, matches, SEED)
            cells[seats] = win_rate(result)
            rounds, blocked = rounds + result.rounds, blocked + result.blocked_rounds
        label = f"`{player}`" if preset == "standard" else f"`{player}`, `{preset}`"
        rows.append([label, *cells.values()])
    searches = any(player.startswith("search") for player, _, _ in entries)
    fewer = f", and {SEARCH_MATCHES:,} for `search-v1`" if searches else ""
    method = (
        f"A cell is {MATCHES:,} matches{fewer}, on seed {SEED}, with its 95% interval. "
        f"Of their {rounds:,} rounds, {blocked} were blocked."
    )
    header = [f"wins against `{opponent}`", *(f"{seats} players" for seats in SEATS)]
    store(name, header, rows, method)


def standard(*players):
    for_two = "champion-v2", "hoarder-v1"
    return [(player, "standard", (2,) if player in for_two else SEATS) for player in players]


if __name__ == "__main__":
    strong = "hoarder-v1", "champion-v2", "search-v1"
    ladder("ladder", "greedy", standard("random", "expert-v2", "champion-v1", *strong))
    entries = [*standard("greedy", "expert-v2", *strong[:2]), ("search-v1", "standard", (2,))]
    ladder("ladder_champion", "champion-v1", entries)
    others = [
        (p, preset, SEATS) for preset in ("german", "prsi") for p in ("expert-v2", "champion-v2")
    ]
    ladder("ladder_presets", "greedy", others)
