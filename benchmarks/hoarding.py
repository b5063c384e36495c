"""The picture and the table of docs/hoarding.md: who wins under `timed`, and how."""

from itertools import combinations

import numpy as np
from figures import ROOT, SEED, store, win_rate
from matplotlib.figure import Figure

from maumau_agents import evaluate, make_agent
from maumau_env import Game, Rules

PLAYERS = "champion-v2", "hoarder-v1", "champion-v1", "greedy"
MATCHES = 2_000


def first_round(agents, seed):
    """Its result, and the sizes of both hands and of the stock before each move."""
    game, sizes = Game("timed", seed), []
    while not game.rounds_played:
        sizes.append([*map(len, game.hands), len(game.stock)])
        seat = game.current_player
        game.step(agents[seat].act(game.observe(seat)[None], game.action_mask(seat)[None])[0])
    return game.last_round, sizes


def draw():
    names = "hoarder-v1", "champion-v1"
    agents = [make_agent(name, "timed", SEED) for name in names]
    rounds = [first_round(agents, SEED + n) for n in range(25)]
    won = sorted((sizes for result, sizes in rounds if result.winner == 0), key=len)
    own, other, stock = np.transpose(won[len(won) // 2])  # The win of middling length.
    figure = Figure(figsize=(7, 3), layout="constrained")
    axes = figure.subplots()
    axes.fill_between(range(len(stock)), stock, step="post", color="#d9dde3", label="the stock")
    for name, cards, colour in zip(names, (own, other), ("#c2410c", "#1f66b3"), strict=True):
        axes.plot(cards, drawstyle="steps-post", color=colour, label=f"{name}'s hand")
    axes.set(xlabel="move", ylabel="cards", xlim=(0, len(stock)), ylim=(0, 32))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(ROOT / "docs" / "images" / "hoarding.png", dpi=110)


def row(player, opponent):
    tables = "timed", Rules.preset("timed", max_round_turns=100), "standard"
    timed, *others = (evaluate([player], [opponent], rules, MATCHES, SEED)[0] for rules in tables)
    blocked = f"{timed.blocked_rounds / timed.rounds:.0%}"
    return [f"`{player}`", f"`{opponent}`", win_rate(timed), blocked, *map(win_rate, others)]


if __name__ == "__main__":
    draw()
    header = ["player", "against", "wins under `timed`", "rounds blocked"]
    header += ["wins with 100 turns", "wins under `standard`"]
    method = f"A win rate is {MATCHES:,} two-player matches on seed {SEED}, with its 95% interval."
    store("timed", header, [row(*pair) for pair in combinations(PLAYERS, 2)], method)
