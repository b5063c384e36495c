"""Both learners, and the run around them."""

import csv
import hashlib
import json
import random
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import maumau_env
from maumau_agents import TrainSettings, evaluate, exploit, train
from maumau_agents.cli import main
from maumau_agents.players.networks.agent_file import AgentFile
from maumau_agents.players.networks.encoding import NUM_CHOICES
from maumau_agents.training.ppo.learner import PPO
from maumau_agents.training.run_dir import RunFolder
from maumau_env import Rules, write_atomically
from sample_bots import Fixed, defers, write_bot
from tiny_runs import ROLLOUT, ROOT, SHORT, TINY, TINY_FLAGS, contents, saved, tiny

both_learners = pytest.mark.parametrize(
    "how", [{"learner": "maskable_ppo"}, {"opponent": "self"}], ids=["maskable_ppo", "batch_ppo"]
)


# Learning


@pytest.mark.slow
@both_learners
def test_learns_to_beat_greedy(tmp_path, how):
    settings = {"games": 512, "minibatch": 512, "width": 64, "reports": 2, "report_matches": 50}
    path = train(TrainSettings(tmp_path, steps=500_000, **settings | how))
    assert evaluate([path], matches=2000, seed=1)[0].ci95[0] > 0.55
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")
    first, last = csv.DictReader((tmp_path / "curve.csv").read_text().splitlines())
    assert int(first["steps"]) < 500_000 <= int(last["steps"])
    assert float(last["low_greedy"]) < float(last["win_rate_greedy"]) < float(last["high_greedy"])
    for name in ("approx_kl", "clip_fraction", "entropy", "explained_variance"):
        assert 0 < float(first[name]) < 1.5, name


@pytest.mark.parametrize(
    "settings",
    [
        {"opponent": "self", "rules": Rules(4, auto_calls=True, start_card_acts=True), "pool": 2},
        {"opponent": "self", "belief_width": 4, "ignore_fields": "held, turn", "sampled": True},
        {"opponent": "random", "rules": Rules(3, play_after_debt=True), "epochs": 2},
        pytest.param(
            {"opponent": f"{ROOT}/examples/bots/memory_bot.py:SuitCounter"}, marks=pytest.mark.slow
        ),
    ],
)
def test_any_rules_and_any_opponent_give_a_working_agent(tmp_path, settings):
    path = tiny(tmp_path, steps=4 * ROLLOUT, **settings)
    assert evaluate([path], rules=settings.get("rules"), matches=12)[0].missed_calls == 0


# Chance


@both_learners
def test_a_seed_fixes_the_run_and_no_global_generator_is_touched(tmp_path, how):
    def global_state():
        numpy = np.random.get_state()  # noqa: NPY002
        return random.getstate(), numpy[1].tolist(), numpy[2], torch.get_rng_state().tolist()

    before, threads = global_state(), torch.get_num_threads()
    seeds = {"a": 2**64 - 1, "b": np.uint64(2**64 - 1), "c": 1}
    a, b, c = (tiny(tmp_path / name, seed=seeds[name], **how) for name in seeds)
    assert a.read_bytes() == b.read_bytes() != c.read_bytes()
    assert (global_state(), torch.get_num_threads()) == (before, threads)


def test_a_resumed_run_meets_fresh_deals(tmp_path, monkeypatch):
    def recording(ppo, progress):
        seeds.extend(ppo.env.batch.seeds.tolist())
        return update(ppo, progress)

    seeds, update = [], PPO.update
    monkeypatch.setattr(PPO, "update", recording)
    tiny(tmp_path, opponent="self")
    train(TrainSettings(tmp_path, resume=True, steps=2 * ROLLOUT))
    assert len(set(seeds)) == len(seeds) == 2 * TINY["games"]


# Reports


@pytest.mark.slow
def test_on_report_gets_the_rows_of_the_curve_and_false_ends_the_run_saved(tmp_path):
    def on_report(row):
        assert RunFolder(tmp_path).load()[0].steps == row["steps"]
        rows.append(row)
        return None if len(rows) == 1 else np.float32(row["steps"]) < 0

    rows, sizes = [], TINY | {"reports": 5, "report_matches": 2, "rules": "tiny"}
    path = train(TrainSettings(tmp_path, steps=10 * ROLLOUT, **sizes), on_report=on_report)
    assert path.exists()
    assert [row["steps"] for row in rows] == [2 * ROLLOUT, 4 * ROLLOUT]
    curve = csv.DictReader((tmp_path / "curve.csv").read_text().splitlines())
    assert [{name: float(text) for name, text in row.items()} for row in curve] == rows
    train(TrainSettings(tmp_path, resume=True, reports=0))
    board = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    rates = [event.value for event in board.Scalars("win_rate/greedy")]
    assert rates == [row["win_rate_greedy"] for row in rows]
    assert [event.step // ROLLOUT for event in board.Scalars("train/entropy")] == [*range(1, 11)]


@pytest.mark.parametrize(
    ("rules", "third", "blocked"),
    [
        (Rules(target_score=1), "champion", False),
        (Rules.preset("timed", target_score=1, max_round_turns=5), "hoarder", True),
    ],
)
def test_reports_follow_the_rules_and_tell_of_blocked_rounds(
    tmp_path, capsys, rules, third, blocked
):
    tiny(tmp_path, rules=rules, reports=1, report_matches=10)
    (row,) = csv.DictReader((tmp_path / "curve.csv").read_text().splitlines())
    opponents = [name.removeprefix("win_rate_") for name in row if name.startswith("win_rate_")]
    assert opponents == ["greedy", "expert", third]
    assert (float(row["blocked_greedy"]) > 0.5) == blocked
    assert ("of the rounds were blocked" in capsys.readouterr().err) == blocked


def test_a_run_says_what_made_it_each_time_that_it_trains(tmp_path):
    first = tiny(tmp_path / "first")
    tiny(tmp_path / "run", opponent=[first, "greedy", "champion-v1"])
    for _ in range(2):
        train(TrainSettings(tmp_path / "run", resume=True, steps=2 * ROLLOUT))
    began, resumed = saved(tmp_path / "run", "provenance.json")["made_by"]
    assert (began["from_step"], resumed["from_step"], began["device"]) == (0, ROLLOUT, "cpu")
    versions = began["maumau"], began["torch"], began["numpy"]
    assert versions == (maumau_env.__version__, torch.__version__, np.__version__)
    own, greedy, champion = began["opponents"].items()
    assert own == (str(first), hashlib.sha256(first.read_bytes()).hexdigest())
    assert (greedy, champion[0], len(champion[1])) == (("greedy", None), "champion-v1", 64)


# Checkpoints


@both_learners
def test_resume_goes_on_with_the_optimiser_the_pool_and_the_steps(tmp_path, how):
    pool = {"pool": 3, "learn_share": 1} if "opponent" in how else {}
    tiny(tmp_path, steps=4 * ROLLOUT, learning_rate=1e-6, **how | pool)
    _, before = RunFolder(tmp_path).load()
    train(TrainSettings(tmp_path, resume=True, steps=5 * ROLLOUT))
    history, after = RunFolder(tmp_path).load()
    assert history.steps == 5 * ROLLOUT
    assert (before["optimiser/0/step"], after["optimiser/0/step"]) == (8, 10)
    assert ("pool/2" in before) == bool(pool)
    for name in before:
        if not name.startswith("optimiser"):
            assert np.allclose(before[name], after[name], atol=1e-5, rtol=0), name


def test_a_run_without_a_seed_draws_one_and_keeps_it(tmp_path):
    def seed_of(name):
        tiny(tmp_path / name, opponent="self", seed=None, resume=True)
        return json.loads(RunFolder(tmp_path / name).settings.read_text())["seed"]

    assert seed_of("a") == seed_of("a") != seed_of("b")


def test_a_run_resumes_from_another_folder_and_after_its_files_have_moved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tiny("first", opponent="self")
    write_bot(tmp_path / "bot.py", "pass")
    tiny("run", opponent="bot.py:bot", start_from="first", in_process=True)
    tiny("run", opponent="./bot.py:bot", start_from="first", resume=True, in_process=True)
    shutil.rmtree("first")
    monkeypatch.chdir("run")
    train(TrainSettings(".", resume=True, steps=2 * ROLLOUT, in_process=True))
    with pytest.raises(ValueError, match="has opponent="):
        train(TrainSettings(".", "expert", resume=True))
    (tmp_path / "bot.py").rename("moved.py")
    with pytest.raises(ValueError, match="Give it as the opponent again"):
        train(TrainSettings(".", resume=True))
    train(TrainSettings(".", "moved.py:bot", resume=True, steps=3 * ROLLOUT, in_process=True))
    assert RunFolder(".").load()[0].steps == 3 * ROLLOUT


@pytest.mark.parametrize(("opponent", "name"), [(Fixed(), "<Fixed>"), (defers, "<defers>")])
def test_a_python_object_is_an_opponent_and_is_given_again_to_resume(tmp_path, opponent, name):
    tiny(tmp_path, opponent=opponent)
    with pytest.raises(ValueError, match=f"against {name}.* again"):
        train(TrainSettings(tmp_path, resume=True))
    train(TrainSettings(tmp_path, opponent, resume=True, steps=2 * ROLLOUT))
    assert RunFolder(tmp_path).load()[0].steps == 2 * ROLLOUT
    assert exploit(opponent, tmp_path / "x", 2, steps=1, **SHORT)[0].opponent == name.strip("<>")


def test_only_the_lost_opponent_may_be_another_on_resume(tmp_path):
    tiny(tmp_path, opponent=["league", Fixed(), "greedy"], rules="tiny", threads=1)
    for others in (["league", Fixed()], ["self", Fixed(), "greedy"], ["league", Fixed(), "random"]):
        with pytest.raises(ValueError, match="has opponent="):
            train(TrainSettings(tmp_path, others, resume=True))
    train(TrainSettings(tmp_path, ["league", defers, "greedy"], resume=True))
    assert saved(tmp_path)["opponent"] == ["league", "<defers>", "builtin:greedy"]


@pytest.mark.parametrize(
    ("flags", "conflict"),
    [
        ("--opponent greedy", "opponent=self, not greedy"),
        ("--width 192", "width=8, not 192"),
        ("--seed 0", "seed=5, not 0"),
        ("--players 2", "num_players=3, not 2"),
        ("--rule jack_on_jack=true", "jack_on_jack=false, not true"),
    ],
)
def test_a_flag_typed_at_its_default_counts_as_given(tmp_path, capsys, flags, conflict):
    tiny(tmp_path, opponent="self", seed=5, rules=Rules(3, jack_on_jack=False))
    resume = ["train", f"--out={tmp_path}", "--resume"]
    assert main([*resume, *flags.split()]) == 2
    assert capsys.readouterr().err.endswith(f" has {conflict}.\n")
    assert main([*resume, "--players=3", "--seed=5"]) == 0


def test_a_run_comes_back_to_the_default_device(tmp_path):
    tiny(tmp_path, opponent="self")
    file = RunFolder(tmp_path).settings
    file.write_text(file.read_text().replace('"cpu"', '"cuda:99"'))
    assert train(TrainSettings(tmp_path, resume=True, device="cpu")).exists()


def test_missing_settings_are_named_and_cost_no_checkpoint(tmp_path):
    tiny(tmp_path, opponent="self")
    RunFolder(tmp_path).settings.unlink()
    with pytest.raises(ValueError, match=r"settings\.json is missing") as caught:
        tiny(tmp_path, resume=True)
    assert "overwrite" not in str(caught.value)


def test_a_run_that_never_saved_can_be_retried_whatever_became_of_its_lock(tmp_path):
    bot = write_bot(tmp_path / "bot.py", "1 // 0")
    with pytest.raises(ValueError, match="ZeroDivisionError"):
        tiny(tmp_path / "run", opponent=bot, in_process=True)
    (tmp_path / "run" / ".lock").unlink(missing_ok=True)
    assert tiny(tmp_path / "run", opponent="self").exists()


def test_a_viewer_that_holds_the_curve_does_not_end_the_run(tmp_path, monkeypatch):
    def refusing(path, content):
        if path.name.startswith("curve"):
            raise PermissionError(13, "in use", str(path))
        return write_atomically(path, content)

    monkeypatch.setattr("maumau_agents.training.monitor.write_atomically", refusing)
    tiny(tmp_path, opponent="self", reports=1, report_matches=2)
    (report,) = RunFolder(tmp_path).load()[0].reports
    assert list(report["wins"]) == ["greedy", "expert", "champion"]


def start(out, *flags):
    command = [sys.executable, ROOT / "train.py", f"--out={out}", *TINY_FLAGS, *flags]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True)


def wait_for_steps(process, folder, steps):
    while not folder.checkpoint.exists() or folder.load()[0].steps <= steps:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.02)


@pytest.mark.slow
def test_a_run_killed_three_times_ends_with_a_working_agent(tmp_path):
    folder, steps, moments = RunFolder(tmp_path), 0, random.Random(0)
    flags = "--opponent=self", "--minutes=10", "--checkpoint-seconds=0", "--resume"
    for _ in range(3):
        with start(tmp_path, *flags) as process:
            wait_for_steps(process, folder, steps)
            time.sleep(moments.uniform(0, 0.3))
            process.kill()
        steps = folder.load()[0].steps
    path = train(TrainSettings(tmp_path, resume=True, steps=steps + ROLLOUT))
    assert folder.load()[0].steps == steps + ROLLOUT
    assert evaluate([path], matches=20)[0].matches == 20
    assert not list(tmp_path.glob(".*.partial"))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_saves_and_a_second_run_is_kept_out(tmp_path, name):
    folder = RunFolder(tmp_path)
    with start(tmp_path, "--opponent=self", "--checkpoint-seconds=0.5") as process:
        wait_for_steps(process, folder, 0)
        try:
            with pytest.raises(ValueError, match="Another run"):
                train(TrainSettings(tmp_path, resume=True))
        finally:
            process.send_signal(getattr(signal, name))
        message = process.stderr.read()
    assert process.returncode == 130
    assert f"Saved after {folder.load()[0].steps:,} steps; --resume" in message


# Mistakes


def test_a_folder_is_never_overwritten_unasked(tmp_path):
    first = tiny(tmp_path, opponent="self").read_bytes()
    (tmp_path / "notes.txt").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(ValueError, match=r"--resume .* --overwrite"):
        tiny(tmp_path)
    for mistake in ({"opponent": "nobody"}, {"device": "abacus"}, {"start_from": "nothing"}):
        with pytest.raises((ValueError, OSError)):
            tiny(tmp_path, overwrite=True, **mistake)
    assert contents(tmp_path) == before
    assert tiny(tmp_path, opponent="self", seed=1, overwrite=True).read_bytes() != first
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_resume_names_what_stands_in_its_way(tmp_path):
    def refused(cause, **settings):
        with pytest.raises(ValueError, match=cause):
            train(TrainSettings(tmp_path, resume=True, **settings))

    refused("no run to resume")
    tiny(tmp_path, opponent="self")
    refused("has width=8, not 9", width=9)
    refused("has num_players=2, not 3", rules=Rules(3))
    folder = RunFolder(tmp_path)
    folder.checkpoint.write_bytes(folder.checkpoint.read_bytes()[:-5])
    refused(r"checkpoint\.safetensors cannot be used: it is damaged")
    saved = json.loads(folder.settings.read_text())
    folder.settings.write_text(json.dumps(saved | {"format_version": 7}))
    refused("format_version is 7")
    folder.settings.write_text("{")
    refused(r"settings\.json cannot be used")


def test_settings_edited_on_windows_are_read(tmp_path):
    tiny(tmp_path, opponent="self")
    file = RunFolder(tmp_path).settings
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert AgentFile.from_bytes(train(TrainSettings(tmp_path, resume=True)).read_bytes(), "agent")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--steps 10 --minutes 1", "steps or minutes"),
        ("--minutes nan", "minutes must be from"),
        ("--steps 0", "steps must be from"),
        ("--games 1000000 --horizon 100", "games times horizon"),
        ("--games 11 --horizon 3 --minibatch 32 --learner maskable_ppo", "minibatch of one"),
        ("--pool 3", "needs opponent 'self'"),
        ("--opponent self --learner maskable_ppo", "batch_ppo"),
        ("--opponent gredy", "Did you mean greedy?"),
        ("--ignore-fields hnad", "'hnad'"),
        ("--players 5", "num_players"),
        ("--rule jack_on_jack=maybe", "true or false"),
        ("--seed -1", "seed must be"),
        ("--device abacus", "abacus"),
    ],
)
def test_a_mistake_prints_one_line_and_writes_nothing(tmp_path, capsys, flags, cause):
    assert main(["train", f"--out={tmp_path / 'run'}", *flags.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not list(tmp_path.iterdir())


def test_without_torch_it_says_what_to_install(tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert main(["train", f"--out={tmp_path}"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert 'pip install ".[train]"' in line


def test_an_empty_folder_name_is_one_line_and_a_tilde_is_a_name(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["train", "--out="]) == 2
    assert "is empty" in capsys.readouterr().err
    assert tiny("~no such [user]", opponent="self").exists()


@pytest.mark.parametrize("learner", ["maskable_ppo", "batch_ppo"])
@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ("1 // 0", r"ZeroDivisionError.* \(bot.py, line 5\)"),
        ("raise SystemExit", "SystemExit"),
        ("return None", "not None"),
        ("return 40", "illegal action. CATCH"),
    ],
)
@pytest.mark.filterwarnings("ignore:The function bot.bot changes")
@pytest.mark.slow
def test_a_failing_opponent_is_named_and_the_run_is_saved(tmp_path, learner, mistake, cause):
    body = f"bot.asked = getattr(bot, 'asked', 0) + 1\nif bot.asked > 1000: {mistake}"
    bot = write_bot(tmp_path / "bot.py", body)
    with pytest.raises(ValueError, match=rf"(?s)bot\.py:bot .*{cause}.*--resume") as caught:
        tiny(tmp_path / "run", opponent=bot, learner=learner, steps=100 * ROLLOUT, in_process=True)
    steps = RunFolder(tmp_path / "run").load()[0].steps
    assert f"Saved after {steps:,} steps" in str(caught.value)
    write_bot(tmp_path / "bot.py", "pass")
    assert train(
        TrainSettings(tmp_path / "run", resume=True, steps=steps + 1, in_process=True)
    ).exists()


@pytest.mark.parametrize("learner", ["maskable_ppo", "batch_ppo"])
def test_logits_that_outgrow_the_mask_are_not_blamed_on_the_opponent(tmp_path, learner):
    folder, agent = RunFolder(tmp_path), tiny(tmp_path, learner=learner).read_bytes()
    history, arrays = folder.load()
    for name, array in arrays.items():
        if name.startswith("model/"):  # Small enough for the file, but the logits are near -1e12.
            rows = np.linspace(-1000, -2000, NUM_CHOICES) if len(array) == NUM_CHOICES else 1000
            arrays[name] = np.full_like(array.T, rows).T.copy()
    folder.save(history, arrays, AgentFile.from_bytes(agent, "agent"))
    with pytest.raises(ValueError, match="diverged"):
        train(TrainSettings(tmp_path, resume=True, steps=2 * ROLLOUT))


@both_learners
@pytest.mark.parametrize("rate", [1e6, float("inf")])
def test_a_diverging_run_keeps_its_last_checkpoint(tmp_path, monkeypatch, how, rate):
    agent = tiny(tmp_path, **how).read_bytes()
    monkeypatch.setattr(TrainSettings, "schedule", lambda *_: (rate, 0.0))
    with pytest.raises(ValueError, match="diverged"):
        train(TrainSettings(tmp_path, resume=True, steps=9 * ROLLOUT, checkpoint_seconds=0))
    assert RunFolder(tmp_path).agent.read_bytes() == agent
    assert RunFolder(tmp_path).load()[0].steps == ROLLOUT
