"""How many matches on independent deals one match on a replayed deal is worth.

The gain is the variance that independent deals would give a win rate p over m matches,
p (1 - p) / m, divided by the variance that `evaluate` measured. For a difference, the two
independent variances add up.
"""

import argparse

from maumau_agents import evaluate
from maumau_env import Rules

Z = 1.96


def independent(result):
    return result.win_rate * (1 - result.win_rate) / result.matches


def show(players, what, estimate, ci95, independent_variance):
    margin = (ci95[1] - ci95[0]) / 2
    gain = independent_variance / (margin / Z) ** 2
    print(f"| {players} | {what} | {100 * estimate:.1f} ± {100 * margin:.2f} | {gain:.2f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agents", nargs="*", default=["expert", "champion"])
    parser.add_argument("--matches", type=int, default=60_000)
    parser.add_argument("--seed", type=int, default=2027)
    arguments = parser.parse_args()
    print("| players | against `greedy` | win rate or difference, % | gain |")
    print("| --- | --- | --- | --- |")
    for players in 2, 3, 4:
        rules = Rules(players)
        results = evaluate(arguments.agents, "greedy", rules, arguments.matches, arguments.seed)
        variances = {result.agent: independent(result) for result in results}
        for result in results:
            show(players, f"`{result.agent}`", result.win_rate, result.ci95, independent(result))
        for each in results.differences:
            both = variances[each.agent] + variances[each.other]
            show(players, f"`{each.agent}` minus `{each.other}`", each.difference, each.ci95, both)


if __name__ == "__main__":
    main()
