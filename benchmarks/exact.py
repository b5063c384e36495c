"""What an exact best response wins on the small decks, and how much a trained attack finds."""

import tempfile

from figures import SEED, store, win_rate

from maumau_agents import exploit, exploitability

AGENTS = "random", "greedy", "expert-v2", "champion-v1"
ATTACKS = ("greedy", 500_000), ("champion-v1", 500_000), ("champion-v1", 2_000_000)
MATCHES = 40_000


def attack(victim, steps, exact):
    with tempfile.TemporaryDirectory() as out:
        result, _ = exploit(victim, out, MATCHES, rules="small", steps=steps, seed=SEED, reports=0)
    found = (result.win_rate - 0.5) / (exact - 0.5)
    return [f"`{victim}`", f"{steps:,}", win_rate(result), f"{found:.0%}"]


if __name__ == "__main__":
    wins = {
        agent: [exploitability(agent, p).win_rate for p in ("tiny", "small")] for agent in AGENTS
    }
    rows = [[f"`{agent}`", *(f"{rate:.2%}" for rate in rates)] for agent, rates in wins.items()]
    header = ["the best response wins against", "`tiny`", "`small`"]
    store("exact", header, rows, "These are exact. The champion was trained on 32 cards.")
    rows = [attack(victim, steps, wins[victim][1]) for victim, steps in ATTACKS]
    header = ["victim", "steps", "the attack wins", "share of the exact gain over 50%"]
    method = f"A row is one run, measured over {MATCHES:,} matches, with its 95% interval."
    store("exact_attacks", header, rows, method)
