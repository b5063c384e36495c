"""Whether a review's chances come true, and whether its moves add up to a gap in win rates.

Reviewing every choice of many matches would take hours, so a random sample of them is judged, just
as `review` judges each.
"""

import numpy as np
from figures import SEED, store

from maumau_agents import evaluate
from maumau_agents.analysis.review.decision import judge
from maumau_agents.analysis.review.guide import Guide
from maumau_env import Rules, records_to_arrays

Z = 1.96
DEALS = SEED + 1  # The review was tuned on those of `SEED`.
MATCHES, CHOICES, GAP_MATCHES = 400, 800, 12_000
BANDS = (0.2, 0.4), (0.4, 0.6), (0.6, 0.8)


def judged(guide, player):
    """Of sampled choices: the match, whether it was won, the chance of the move, and its loss and
    its skill, scaled up to a whole match."""
    records, matches = [], guide.rules.num_players * MATCHES
    agents = {"player": player}, {"guide": guide.agent}
    evaluate(*agents, guide.rules, matches, DEALS, save_matches=records.extend)
    # Only one seating of each deal is kept, so that the matches are independent.
    records = [record for record in records if record.players[0] == "player"]
    moves = records_to_arrays(records)
    own = np.flatnonzero((moves["seat"] == 0) & (moves["mask"].sum(axis=1) > 1))
    rows = []
    for row in np.random.default_rng(DEALS).permutation(own)[:CHOICES]:
        match = moves["match"][row]
        record, move = records[match], row - np.searchsorted(moves["match"], match)
        decision = judge(guide, record.game(move), record.moves[move])
        sums = np.array([decision.loss, decision.skill]) * len(own) / len(records)
        rows.append((match, record.winner == 0, decision.chances[decision.action], *sums))
    return np.array(rows).T


def calibration(table, matches, won, chances):
    for low, high in BANDS:
        if (inside := (low <= chances) & (chances <= high)).any():
            # The choices of one match share its result, so the match is the unit.
            surprises = np.bincount(matches[inside].astype(int), (won - chances)[inside])
            margin = Z * np.sqrt((surprises**2).sum()) / inside.sum()
            yield [
                f"{table}: {inside.sum()} chances from {low:.0%} to {high:.0%}",
                f"{chances[inside].mean():.1%}",
                f"{won[inside].mean():.1%} ± {margin:.1%}",
            ]


def gaps(guide, own_losses):
    *_, losses, skills = judged(guide, "builtin:greedy")
    (result,) = evaluate("builtin:greedy", guide.agent, guide.rules, GAP_MATCHES, DEALS)
    low, high = result.ci95
    for what, figures in (
        ("`skill`", skills),
        ("the guide's `loss` less its own", own_losses - losses),
    ):
        yield [
            f"standard, 2 players, a match of `greedy`: {what}",
            f"{figures.mean():.1%} ± {Z * figures.std() / len(figures) ** 0.5:.1%}",
            f"{result.win_rate - 0.5:.1%} ± {(high - low) / 2:.1%}",
        ]


def main():
    standard, prsi = Guide(None), Guide(None, Rules.preset("prsi", num_players=3))
    *promises, own_losses, _ = judged(standard, standard.agent)
    rows = [
        *calibration("standard, 2 players", *promises),
        *calibration("`prsi`, 3 players", *judged(prsi, prsi.agent)[:-2]),
        *gaps(standard, own_losses),
    ]
    method = (
        f"Each player has {CHOICES:,} random choices judged, from {MATCHES:,} matches on seed "
        f"{DEALS} against the guide: `{standard.name}`, and `{prsi.name}` under `prsi`. The "
        f"chances are those of the guide's own moves, the real gap is from {GAP_MATCHES:,} "
        "matches, and intervals are of 95%."
    )
    store("review_quality", ["", "the review says", "came true"], rows, method)


if __name__ == "__main__":
    main()
