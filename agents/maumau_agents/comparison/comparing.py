"""`compare`: every run of every group against the same opponents, on the same deals."""

from concurrent.futures import Executor
from itertools import combinations

import numpy as np

from maumau_env import Rules, RulesLike, as_rules

from .._util.progress import Progress
from ..evaluation import Agents, checked_matches, evaluate
from .groups import Groups, Run, read_groups
from .results import Comparison, Difference, Group
from .statistics import mean_of

AS_TRAINED = "as trained"
MOST_MATCHES = 10**8  # Of all runs together, against one opponent. Each deal's result is kept.


def compare(
    groups: Groups,
    against: Agents = ("greedy",),
    rules: RulesLike = AS_TRAINED,
    matches: int = 10_000,
    seed: int | None = 0,
    executor: Executor | None = None,
    *,
    progress: Progress = False,
) -> Comparison:
    """Which way of training is better? The intervals count the training seeds and the deals.

    A group is a folder of runs, as `train_seeds` makes it. A mapping gives each group a name, and
    may list its runs, or any agents. Each run plays `matches` against each opponent, by default
    under the rules that all were trained for. This runs the code of a user's own network.
    """
    found = read_groups(groups)
    trained = {name: [r for r in runs if r.agent is not None] for name, runs in found.items()}
    runs = [run for each in trained.values() for run in each]
    if checked_matches(matches) * len(runs) > MOST_MATCHES:
        raise ValueError(f"matches times the {len(runs)} runs must be at most {MOST_MATCHES:,}.")
    table = shared_rules(runs) if rules == AS_TRAINED else rules
    played = evaluate(_agents(runs), against, table, matches, seed, executor, progress=progress)

    opponents, rates, leads = len(played) // len(runs), [], []
    for place in range(opponents):
        opponent, rows = played[place].opponent, iter(played.wins_by_deal[place::opponents])
        shares = {
            name: np.array([next(rows) for _ in own]) / played.setup.rules.num_players
            for name, own in trained.items()
        }
        for name, own in shares.items():
            rate, ci95, _ = mean_of(own)
            each = tuple(own.mean(axis=1).tolist())
            rates.append(Group(name, opponent, len(own), played[0].matches, rate, ci95, each))
        for first, second in combinations(shares, 2):
            leads.append(
                Difference(first, second, opponent, *mean_of(shares[first], shares[second]))
            )
    return Comparison(rates, leads, played, found)


def shared_rules(runs: list[Run]) -> Rules:
    tables = [(run.name, as_rules(run.settings.rules)) for run in runs if run.settings]
    for name, rules in tables[1:]:
        if changes := rules.changes(tables[0][1]):
            raise ValueError(
                f"{tables[0][0]} and {name} were trained under different rules "
                f"({', '.join(changes)}). Say under which to compare them, as with --preset."
            )
    return tables[0][1] if tables else Rules()


def _agents(runs: list[Run]) -> Agents:
    """By name, with a number for a name that comes twice."""
    names = [run.name for run in runs]
    return {
        run.name + f" #{place + 1}" * (names.count(run.name) > 1): run.agent
        for place, run in enumerate(runs)
        if run.agent is not None
    }
