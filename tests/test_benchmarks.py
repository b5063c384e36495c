"""The benchmark's loops and its report. Nothing here depends on a timing."""

import importlib
import json
from pathlib import Path

import numpy as np
import pytest

from maumau_env import Rules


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


def test_every_part_of_training_is_found_in_the_profile(load):
    training_time = load("training_time")
    for learner in training_time.LEARNERS:
        assert min(training_time.shares(learner, 1, games=8, horizon=4, minibatch=32)) > 0


def test_the_report_takes_ratios_within_rounds(load):
    report = load("report")
    measured = {name: np.array([1e3, 2e3, 4e3]) for name in load("contenders").CONTENDERS}
    measured |= {"batch": np.array([9e4, 1e5, 8e4]), "open_spiel, lists": np.ones(3)}
    rows = {name: rows for name, _, rows, _ in report.tables(measured, 10)}
    assert ["`Batch` / OpenSpiel", "50", "20 to 90", "35 or more"] in rows["ratios"]
    assert report.chart(measured).startswith(b"\x89PNG")


def test_storing_a_figure_keeps_the_others(load, tmp_path, monkeypatch):
    figures = load("figures")
    monkeypatch.setattr(figures, "FILE", tmp_path / "figures.json")
    for name, value in [("a", "1"), ("b", "2"), ("a", "3")]:
        figures.store(name, ["x"], [[value]], "By counting.")
    stored = json.loads(figures.FILE.read_bytes())
    assert {name: each["rows"] for name, each in stored.items()} == {"a": [["3"]], "b": [["2"]]}


@pytest.mark.slow
def test_the_reviews_quality_is_stored(load, tmp_path, monkeypatch):
    quality, file = load("review_quality"), tmp_path / "figures.json"
    monkeypatch.setattr(load("figures"), "FILE", file)
    for name, size in ("MATCHES", 3), ("CHOICES", 4), ("GAP_MATCHES", 20):
        monkeypatch.setattr(quality, name, size)
    quality.main()
    *chances, gap = json.loads(file.read_bytes())["review_quality"]["rows"]
    assert chances and "greedy" in gap[0]


def test_blocked_rounds_are_counted(load):
    count, pair = load("blocked_rounds").count, ["greedy", "random"]
    rounds, _, blocked = count(Rules(max_round_turns=1), pair, 50)
    assert blocked == rounds >= 50
    rounds, endgames, blocked = count(Rules(), ["random", "random"], 200)
    assert blocked == 0 < endgames < rounds
