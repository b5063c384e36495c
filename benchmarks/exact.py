"""What an exact best response wins on the small decks, and how much each kind of attack finds."""

import tempfile

from figures import SEED, store, win_rate

from maumau_agents import evaluate, exploit, exploitability
from maumau_agents.players.loading.factory import factory_for
from maumau_agents.training.exploit import ATTACK_EFFORT, kinds_of_attack
from maumau_agents.training.run_dir import RunFolder

AGENTS = "random", "greedy", "expert-v2", "champion-v1"
VICTIMS, STEPS, MATCHES = ("greedy", "champion-v1"), 500_000, 10_000


def attack(victim, exact):
    with tempfile.TemporaryDirectory() as out:
        exploit(victim, out, 2000, rules="small", steps=STEPS, seed=SEED, reports=0, effort=0)
        attacks = kinds_of_attack(
            RunFolder(out).load_settings(), factory_for(victim), ATTACK_EFFORT
        )
        results = evaluate(attacks, [victim], "small", MATCHES, SEED)
    for result in results:
        found = (result.win_rate - 0.5) / (exact - 0.5)
        yield [f"`{victim}`", result.agent, win_rate(result), f"{found:.0%}"]


if __name__ == "__main__":
    wins = {
        agent: [exploitability(agent, p).win_rate for p in ("tiny", "small")] for agent in AGENTS
    }
    rows = [[f"`{agent}`", *(f"{rate:.2%}" for rate in rates)] for agent, rates in wins.items()]
    header = ["the best response wins against", "`tiny`", "`small`"]
    store("exact", header, rows, "These are exact. The champion was trained on 32 cards.")
    rows = [row for victim in VICTIMS for row in attack(victim, wins[victim][1])]
    header = ["victim", "kind", "the attack wins", "share of the exact gain over 50%"]
    method = (
        f"One training of {STEPS:,} steps for each victim. A row is {MATCHES:,} matches, with its "
        "95% interval."
    )
    store("exact_attacks", header, rows, method)
