"""How many matches on independent deals one match on a replayed deal is worth.

The gain is the variance that independent deals would give a win rate p over m matches,
p (1 - p) / m, divided by the variance that `evaluate` measured. For a difference, the two
independent variances add up.
"""

import argparse

from figures import store

from maumau_agents import evaluate
from maumau_env import Rules

Z = 1.96


def independent(result):
    return result.win_rate * (1 - result.win_rate) / result.matches


def gain(independent_variance, ci95):
    return independent_variance / ((ci95[1] - ci95[0]) / (2 * Z)) ** 2


def gains(results):
    variances = {result.agent: independent(result) for result in results}
    for result in results:
        yield f"`{result.agent}`", gain(variances[result.agent], result.ci95)
    for each in results.differences:
        both = variances[each.agent] + variances[each.other]
        yield f"`{each.agent}` minus `{each.other}`", gain(both, each.ci95)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agents", nargs="*", default=["expert-v2", "champion-v1"])
    parser.add_argument("--matches", type=int, default=12_000)
    parser.add_argument("--seed", type=int, default=2027)
    arguments = parser.parse_args()
    columns = [
        dict(gains(evaluate(arguments.agents, "greedy", rules, arguments.matches, arguments.seed)))
        for rules in map(Rules, (2, 3, 4))
    ]
    rows = [[name, *(f"{column[name]:.2f}" for column in columns)] for name in columns[0]]
    header = ["the gain against `greedy`", "2 players", "3 players", "4 players"]
    store("replay_gain", header, rows, f"A win rate is {arguments.matches:,} matches.")


if __name__ == "__main__":
    main()
