"""Draw the picture in hoarding.md, and count how rounds end: python tools/draw_hoarding.py"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from maumau_agents import make_agent
from maumau_agents._util.stats import interval
from maumau_env import Game

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "hoarding.png"
ROUNDS, SEED = 1000, 2026


def first_round(agents, seed):
    """Its result, and the sizes of both hands and of the stock before each move."""
    game, sizes = Game(seed=seed), []
    while not game.rounds_played:
        sizes.append([*map(len, game.hands), len(game.stock)])
        seat = game.current_player
        game.step(agents[seat].act(game.observe(seat)[None], game.action_mask(seat)[None])[0])
    return game.last_round, sizes


def draw():
    names = "hoarder-v1", "champion-v1"
    rounds = [first_round([make_agent(name) for name in names], SEED + n) for n in range(25)]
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
    figure.savefig(PICTURE, dpi=110)


def count(name):
    agents = [make_agent(name, seed=seat) for seat in range(2)]
    rounds = [first_round(agents, SEED + n) for n in range(ROUNDS)]
    blocked = sum(result.blocked for result, _ in rounds)
    low, high = interval([ROUNDS - blocked, blocked])
    moves = np.mean([len(sizes) for _, sizes in rounds])
    print(f"{name}: {moves:.0f} moves; {blocked / ROUNDS:.1%} blocked ({low:.1%} to {high:.1%})")


if __name__ == "__main__":
    draw()
    for name in ("champion-v1", "champion-v2"):
        count(name)
