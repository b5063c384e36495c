"""Whether a review's chances come true, and whether its losses add up to a gap in win rates.

Reviewing every choice of many matches would take hours, so a random sample of them is judged, just
as `review` judges each. Intervals are of 95%.
"""

import argparse
import tempfile
import warnings

import numpy as np

from maumau_agents import evaluate
from maumau_agents.analysis.review.decision import judge
from maumau_agents.analysis.review.guide import Guide
from maumau_env import Rules, load_records, records_to_arrays

Z = 1.96


def judged(guide, player, matches, choices, seed):
    """Of sampled choices: the match, whether it was won, the chance of the move, and its loss
    scaled up to a whole match."""
    seats = guide.rules.num_players
    with tempfile.TemporaryDirectory() as folder:
        # Only one seating of each deal is kept, so that the matches are independent.
        agents = {"player": player}, {"guide": guide.agent}
        evaluate(*agents, guide.rules, seats * matches, seed, save_matches=folder)
        records = [each for each in load_records(folder) if each.players[0] == "player"]
    moves = records_to_arrays(records)
    own = np.flatnonzero((moves["seat"] == 0) & (moves["mask"].sum(axis=1) > 1))
    rows = []
    for row in np.random.default_rng(seed).permutation(own)[:choices]:
        match = moves["match"][row]
        record, move = records[match], row - np.searchsorted(moves["match"], match)
        decision = judge(guide, record.game(move), record.moves[move])
        loss = decision.loss * len(own) / len(records)
        rows.append((match, record.winner == 0, decision.chances[decision.action], loss))
    return np.array(rows).T


def show_calibration(matches, won, chances, low, high):
    inside = (low <= chances) & (chances <= high)
    surprises = np.bincount(matches[inside].astype(int), (won - chances)[inside])
    if inside.any():  # The choices of one match share its result, so the match is the unit.
        margin = Z * np.sqrt((surprises**2).sum()) / inside.sum()
        print(
            f"{inside.sum()} chances from {low:.0%} to {high:.0%}: promised "
            f"{chances[inside].mean():.1%}, came true {won[inside].mean():.1%} ± {margin:.1%}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--guide")
    parser.add_argument("--bot", help="also compare this player's losses with the guide's own")
    parser.add_argument("--preset", default="standard")
    parser.add_argument("--players", type=int, default=2)
    parser.add_argument("--matches", type=int, default=200)
    parser.add_argument("--choices", type=int, default=4, help="judged for each match, on average")
    parser.add_argument("--seed", type=int, default=2026)
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", ".* repeat another move for move")
    guide = Guide(arguments.guide, Rules.preset(arguments.preset, num_players=arguments.players))
    sizes = arguments.matches, arguments.matches * arguments.choices, arguments.seed
    *promises, own = judged(guide, guide.agent, *sizes)
    for low, high in ((0.2, 0.4), (0.4, 0.6), (0.6, 0.8)):
        show_calibration(*promises, low, high)
    if arguments.bot:
        losses = judged(guide, arguments.bot, *sizes)[-1]
        margin = Z * np.sqrt(own.var() / len(own) + losses.var() / len(losses))
        print(
            f"Loss per match: {losses.mean():.1%} for the bot, {own.mean():.1%} for the guide; "
            f"the difference is {losses.mean() - own.mean():.1%} ± {margin:.1%}"
        )


if __name__ == "__main__":
    main()
