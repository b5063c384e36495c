"""The benchmark's loops and its report. Nothing here depends on a timing."""

import importlib
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def load(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    return importlib.import_module


@pytest.mark.parametrize(
    "name", ["fill", "batch, 2 threads", "history", "prsi", "gymnasium", "game", "aec"]
)
def test_our_loops_make_steps(load, name):
    loop = load("contenders").CONTENDERS[name].loop()
    assert min(next(loop) for _ in range(3)) > 0


def test_memory_is_small_and_in_proportion_to_the_games(load):
    peak_bytes = load("costs").peak_bytes
    peak_bytes(1)  # Loads the compiled code.
    assert 1000 * 500 < peak_bytes(1000) < 1000 * 2500
    assert peak_bytes(10_000) <= 12 * peak_bytes(1000)


def test_a_worker_answers_for_its_own_tree_and_no_history_means_no_release(
    load, tmp_path, monkeypatch
):
    jobs = load("jobs")
    with jobs.worker(jobs.ROOT) as ask:
        assert ask("evaluation", 2) > 0
    monkeypatch.setattr(jobs, "ROOT", tmp_path)
    assert not jobs.unpack_release(tmp_path)


def test_every_part_of_training_is_found_in_the_profile(load):
    training_time = load("training_time")
    for learner in training_time.LEARNERS:
        assert min(training_time.shares(learner, 1, games=8, horizon=4, minibatch=32)) > 0


def test_the_report_takes_ratios_within_rounds_and_rewrites_only_its_part(load, tmp_path):
    report, page = load("report"), tmp_path / "page.md"
    measured = {name: np.array([1e3, 2e3, 4e3]) for name in load("contenders").CONTENDERS}
    measured |= {"batch": np.array([9e4, 1e5, 8e4]), "open_spiel, lists": np.ones(3)}
    measured |= {"evaluation": np.array([4.0, 4, 8]), "evaluation, released": np.array([1.0, 2, 8])}
    page.write_text("before\n<!-- results -->\nstale\n<!-- /results -->\nafter\n")
    report.publish(page, report.markdown(measured, 10), report.chart(measured))
    lines = page.read_text().splitlines()
    assert (lines[0], lines[-1], "stale" in lines) == ("before", "after", False)
    assert "| `Batch` / OpenSpiel | 50 | 20 to 90 | 35 or more |" in lines
    assert "| Its time / version 0.1.0's | 0.5 | 0.25 to 1 | 0.67 or less |" in lines
    assert (tmp_path / "images" / "speed.png").read_bytes().startswith(b"\x89PNG")
