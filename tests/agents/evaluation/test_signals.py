"""SIGTERM at moments spread over a whole command, counted in function calls."""

import json
import signal
import sys
from itertools import count
from pathlib import Path

import pytest

from maumau_agents.cli import main
from maumau_agents.evaluation.schedule import Schedule
from maumau_env import load_records

pytestmark = pytest.mark.slow

MOMENTS = 8


@pytest.fixture
def signalled(tmp_path, monkeypatch, capsys):
    """Runs a command, signals it at a call, and returns all that came of it."""
    runs, play, folders = [], Schedule.play, count()
    monkeypatch.setattr(Schedule, "play", lambda run, *more: runs.append(run) or play(run, *more))
    monkeypatch.setattr("maumau_agents.evaluation.ratings.RESAMPLES", 10)

    def run(command, moment):
        (folder := tmp_path / str(next(folders))).mkdir()
        monkeypatch.chdir(folder)
        runs.clear()
        calls, finished = count(), []

        def at_each_call(frame, event, _):
            if event == "call" and runs and next(calls) == moment:
                finished.append(len(runs[0].scores))
                signal.raise_signal(signal.SIGTERM)

        words = "random expert-v1 --preset prsi --matches 4 --json r.json --save-matches m"
        sys.setprofile(at_each_call)
        try:
            status = main([command, *words.split()])
        finally:
            sys.setprofile(None)
        capsys.readouterr()
        file = Path("r.json")
        results = json.loads(file.read_text())["results"] if file.exists() else []
        saved = len(load_records("m")) if any(folder.glob("m/*.maumau")) else 0
        assert not any(folder.rglob("*.partial"))
        return next(calls), status, sum(finished), [result["wins"] for result in results], saved

    return run


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("command", "results_a_table"), [("evaluate", 1), ("tournament", 2)])
def test_no_finished_table_is_lost_at_any_moment(signalled, command, results_a_table):
    signalled(command, None)  # The first run also loads code.
    calls, _, _, whole, _ = signalled(command, None)
    statuses = set()
    for moment in range(0, int(0.97 * calls), calls // MOMENTS):
        _, status, finished, wins, saved = signalled(command, moment)
        assert len(wins) >= results_a_table * finished and saved >= 4 * finished, moment
        assert status == 130 or wins == whole, moment
        statuses.add(status)
    assert statuses == {0, 130}  # While the files are written, the signal waits.
