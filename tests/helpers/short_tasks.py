"""The benchmark's tasks, cut down to a moment. As a script, it runs a program with those."""

import runpy
import sys
from dataclasses import replace
from pathlib import Path

from maumau_agents.benchmarking import suite
from maumau_agents.training.tasks import TASKS
from maumau_env import Rules


def shortened(task, steps=20_000):
    one_round = replace(task.rules, target_score=1, max_redeals=0, max_round_turns=20)
    rules = Rules.preset("tiny", max_round_turns=2) if task.exact else one_round
    return replace(task, rules=rules, steps=steps, matches=40, attack_matches=4)


if __name__ == "__main__":
    TASKS.update({name: shortened(task) for name, task in TASKS.items()})
    suite.BASELINES = Path("no baselines")  # Those of the whole tasks would be refused.
    if sys.argv[1] == "-m":
        del sys.argv[:2]
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        del sys.argv[0]
        runpy.run_path(sys.argv[0], run_name="__main__")
