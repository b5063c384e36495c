"""The examples that need only the `dev` extra."""

import inspect
import re
from dataclasses import replace
from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

from maumau_agents.benchmarking import suite
from maumau_agents.training.tasks import TASKS
from short_tasks import shortened
from tiny_runs import saved


@pytest.mark.slow
def test_sb3_learns(check_learning):
    check_learning("sb3_ppo", steps=130_000)


@pytest.mark.slow
def test_an_algorithm_of_ones_own_goes_from_nothing_to_a_figure(
    examples_on_path, tmp_path, monkeypatch
):
    import own_algorithm
    import torch

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(suite, "BASELINES", tmp_path)
    monkeypatch.setattr(own_algorithm, "REPORTS", 1)
    monkeypatch.setitem(TASKS, "duel", replace(shortened(TASKS["duel"], 150_000), matches=400))
    with threadpool_limits(1), torch.random.fork_rng([]):
        own_algorithm.main(seeds=1)
    assert Path("curves.pdf").read_bytes().startswith(b"%PDF")
    test = saved("runs/mine/seed-0", "maumau-run.json")["test"]
    assert test["wins"]["greedy"][1] > 0.3 and "attack" in test
    algorithm, _, rest = inspect.getsource(own_algorithm).partition("def main(")
    imports = re.findall(r"^.*\bPath\b.*$", algorithm, re.MULTILINE)
    assert len([*imports, *filter(str.strip, rest.splitlines())]) <= 10
