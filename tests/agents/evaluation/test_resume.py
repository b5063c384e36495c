"""A stopped run goes on, and gives what an unbroken one gives."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from maumau_agents import BotError, evaluate, tournament
from maumau_agents.cli import main
from maumau_agents.evaluation import schedule
from maumau_env import load_records
from sample_bots import SHORT, defers, wait_for, write_bot

pytestmark = pytest.mark.filterwarnings("ignore:.*repeat another")

HOW = {"rules": SHORT, "matches": 8, "in_process": True, "checkpoint": "kept"}


@pytest.fixture(autouse=True)
def played(monkeypatch):
    """The jobs that were really played."""
    jobs, play = [], schedule.play
    monkeypatch.setattr("maumau_agents.evaluation.ratings.RESAMPLES", 20)
    monkeypatch.setattr(schedule, "play", lambda job, show: jobs.append(job) or play(job, show))
    return jobs


def stop(run, agents, after, **how):
    def progress(finished, total):
        if finished > after:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(agents, progress=progress, **HOW | how)


def figures(results):
    written = json.loads(results if isinstance(results, str) else results.to_json())
    for result in written["results"]:
        del result["seconds_per_decision"]
    return written


@pytest.mark.parametrize("run", [evaluate, tournament])
def test_only_the_rest_is_played_and_the_results_and_matches_are_the_same(run, played):
    agents = [write_bot(Path("ann.py"), "if view.debt: 1 // 0"), "random", "expert-v1"]
    how = HOW | {"on_error": "forfeit"}
    whole, jobs = run(agents, **how, save_matches="whole"), len(played)
    assert whole.failures and not Path("kept").exists()
    stop(run, agents, 12, **how, save_matches="m")
    played.clear()
    assert figures(run(agents, **how, save_matches="m", resume=True)) == figures(whole)
    assert len(played) == jobs - 3
    assert load_records("m") == load_records("whole") and not Path("kept").exists()


def test_a_rerun_may_use_the_folder_of_matches_but_no_other_runs(played):
    stop(evaluate, ["random"], 4, save_matches="m")
    with pytest.raises(ValueError, match="holds none yet"):
        evaluate("random", **HOW, seed=1, save_matches="m")
    played.clear()
    evaluate("random", **HOW, save_matches="m")
    assert (len(played), len(load_records("m"))) == (2, 8)


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"seed": 1}, "seed=0, not 1"), ({"matches": 9}, "matches=8"), ({"rules": None}, "target")],
)
def test_other_settings_are_refused_and_lose_nothing(change, cause, played):
    stop(evaluate, ["random"], 4)
    with pytest.raises(ValueError, match=cause):
        evaluate("random", **HOW | change, resume=True)
    evaluate("random", **HOW | change)
    played.clear()
    evaluate("random", **HOW, resume=True)
    assert len(played) == 1


@pytest.mark.parametrize("edited", ["ann.py", "brain.py", "model.npy"])
@pytest.mark.parametrize("name", ["ann.py:bot", "ann:bot"])
def test_a_bot_that_has_changed_plays_again(name, edited, played, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    write_bot(Path("ann.py"), "import brain")
    Path("brain.py").write_text("WEIGHTS = 'model.npy'\n")
    Path("model.npy").write_text("#")
    stop(evaluate, ["random", name, "expert-v1"], 16)
    Path(edited).write_text(Path(edited).read_text() + "# Better.\n")
    played.clear()
    with pytest.warns(UserWarning, match=f"of {name} is not as before"):
        evaluate(["random", name, "expert-v1"], **HOW, resume=True)
    assert [job.matchup for job in played] == [1, 1, 2, 2]
    for module in "ann", "brain":
        sys.modules.pop(module, None)


def test_a_finished_run_of_the_same_agents_in_other_pairings_clears_nothing(played):
    agents = ["random", "expert-v1"]
    stop(tournament, agents, 16)
    evaluate(agents, **HOW)
    played.clear()
    tournament(agents, **HOW, resume=True)
    assert len(played) == 2


def test_an_object_cannot_be_checked_so_it_plays_again(played):
    stop(evaluate, [defers], 4)
    played.clear()
    with pytest.warns(UserWarning, match="defers"):
        evaluate([defers], **HOW, resume=True)
    assert len(played) == 2


def test_what_is_damaged_or_missing_is_played_again(played):
    agents = ["random", "expert-v1", "expert-v2"]
    whole = evaluate(agents, **HOW)
    stop(evaluate, agents, 16, save_matches="m")
    (file,) = Path("kept").iterdir()
    header, first, second, third, fourth = file.read_text().splitlines(keepends=True)
    file.write_text(header + first.replace('"wins": ', '"wins": 1') + second + third + fourth[:99])
    saved = sorted(Path("m").glob("*.maumau"))
    saved[1].unlink()
    with pytest.raises(ValueError, match=f"{saved[0].name} is damaged"):
        evaluate(agents, **HOW, save_matches="m", resume=True)
    saved[0].unlink()
    saved[3].unlink()
    played.clear()
    assert evaluate(agents, **HOW, save_matches="m", resume=True) == whole
    assert (len(played), len(load_records("m"))) == (5, 24)


def test_forfeits_are_not_taken_into_a_run_that_allows_none():
    agents = [write_bot(Path("ann.py"), "1 // 0"), "random"]
    stop(evaluate, agents, 8, on_error="forfeit")
    with pytest.raises(BotError):
        evaluate(agents, **HOW, resume=True)


def test_a_folder_that_cannot_be_written_costs_only_the_checkpoint():
    Path("kept").touch()
    with pytest.warns(UserWarning, match="No checkpoint"):
        assert evaluate("random", **HOW).complete


def test_a_stored_checkpoint_of_version_1_is_taken_up(played, monkeypatch):
    monkeypatch.setattr("maumau_agents.evaluation.storage.__version__", "0.2.0")
    Path("kept").mkdir()
    for file in (Path(__file__).parents[2] / "data" / "checkpoint-v1").iterdir():
        Path("kept", file.name).write_bytes(file.read_bytes())
    resumed = evaluate("random", **HOW, resume=True)
    assert len(played) == 1 and resumed == evaluate("random", **HOW)


def test_a_stopped_comparison_is_resumed_by_its_command(played):
    bot = write_bot(Path("ann.py"), "if os.path.exists('stop'): raise KeyboardInterrupt")
    command = f"compare random {bot} --preset tiny --matches 8 --in-process".split()
    Path("stop").touch()
    assert main(command) == 130
    Path("stop").unlink()
    played.clear()
    assert main([*command, "--resume"]) == 0
    assert [job.matchup for job in played] == [1, 1]


@pytest.mark.slow
def test_a_killed_tournament_is_resumed_by_its_command(played):
    body = "if os.path.exists('hang'):\n    os.makedirs('busy', exist_ok=True)\n    time.sleep(999)"
    bot = write_bot(Path("slow.py"), body)
    command = f"tournament random greedy {bot} --preset prsi --matches 8 --json r.json".split()
    Path("hang").touch()
    program = [sys.executable, "-m", "maumau_agents", *command, "--save-matches", "m"]
    with subprocess.Popen(program) as process:
        try:
            wait_for(Path("busy").exists)
        finally:
            process.kill()
    Path("hang").unlink()
    assert main([*command, "--save-matches", "m", "--resume"]) == 0
    resumed = figures(Path("r.json").read_text())
    assert (len(played), len(load_records("m"))) == (4, 24)
    assert not Path(".maumau-resume").exists()
    assert main(command) == 0
    assert figures(Path("r.json").read_text()) == resumed
