"""Nothing is lost, and no name or setting is silently another. Only public names are used."""

import errno
import os
import re
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import filelock
import pytest
import torch

from maumau_agents import TrainSettings, make_agent, train
from maumau_agents.cli import main
from maumau_env import Rules
from sample_bots import write_bot
from tiny_runs import ROLLOUT, SHORT, TINY_FLAGS, contents, saved, tiny, write_network

QUICK = [f"--{name}={value}" for name, value in (SHORT | {"steps": 1}).items()]
HANGING = """\
bot.asked = getattr(bot, "asked", 0) + 1
if bot.asked > 1000:
    import time
    open(__file__ + ".hangs", "w").close()
    time.sleep(1e6)"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


# What is not written over


@pytest.mark.parametrize(
    "command",
    [
        "exploit victim --out victim --overwrite --matches 2",
        "exploit victim/agent.safetensors --out ./victim/ --overwrite --matches 2",
        "train --opponent victim --out victim --overwrite",
        "train --start-from victim --out victim --overwrite",
    ],
)
def test_a_run_never_replaces_an_agent_that_it_reads(capsys, command):
    tiny("victim", opponent="self", rules="tiny")
    before = contents("victim")
    status = main([*command.split(), *QUICK])
    assert (contents("victim"), status) == (before, 2)
    assert "is an input" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["settings.json", "curve.csv", "agent.py", "tensorboard/mine"])
def test_overwrite_spares_a_file_that_no_run_has_made(tmp_path, name):
    (file := tmp_path / "mine" / name).parent.mkdir(parents=True)
    file.write_text('{"mine": 1}')
    with pytest.raises(ValueError, match="no part of a run"):
        tiny("mine", overwrite=True, network=write_network(tmp_path / "net.py"))
    assert contents(tmp_path / "mine") == {file: b'{"mine": 1}'}


def test_a_run_that_another_finishes_just_before_our_lock_is_kept(monkeypatch):
    def overtaken(lock, *arguments, **options):
        monkeypatch.setattr(filelock.FileLock, "acquire", acquire)
        others.append(tiny("run", opponent="self", seed=1).read_bytes())
        return acquire(lock, *arguments, **options)

    others, acquire = [], filelock.FileLock.acquire
    monkeypatch.setattr(filelock.FileLock, "acquire", overtaken)
    with pytest.raises(ValueError, match="not empty"):
        tiny("run", opponent="self")
    assert others == [Path("run/agent.safetensors").read_bytes()]


def test_an_attacks_results_never_replace_a_file_of_its_run():
    flags = "--out=run", "--json=run/settings.json", "--matches=2", *QUICK
    assert main(["exploit", "greedy", *flags]) == 2


# Names and rules


@pytest.mark.slow
def test_our_own_names_never_go_through_the_disk(capsys):
    for name in ("champion-v1", "champion-v2", "champion-v3", "expert-v2", "hoarder-v1", "greedy"):
        tiny(name, opponent="self", rules="tiny")
    flags = *QUICK, "--rule=target_score=1", "--reports=1", "--report-matches=2"
    assert main(["exploit", "champion", "--out=attack", "--matches=2", *flags]) == 0
    assert main(["train", "--opponent=expert", "--out=run", *flags]) == 0
    assert not any(Path(saved(out)["opponent"]).is_absolute() for out in ("attack", "run"))
    for flag in ("--opponent", "--start-from"):
        assert main(["train", flag, "champion-v2", "--out=other", *flags]) == 2
        assert "builtin:champion-v2" in capsys.readouterr().err


@pytest.mark.parametrize(
    "command",
    [
        "train --start-from prsi",
        "train --opponent self prsi",
        pytest.param("exploit prsi --matches 3", marks=pytest.mark.slow),
    ],
)
def test_where_no_rules_are_typed_those_of_a_named_run_hold(command):
    rules = Rules.preset("prsi", num_players=3)
    tiny("prsi", opponent="self", rules=rules)
    assert main([*command.split(), "--out=run", *QUICK]) == 0
    assert saved("run")["rules"] == saved("prsi")["rules"]
    assert main([*command.split(), "--out=other", "--rule=hand_size=3", *QUICK]) == 0
    assert saved("other")["rules"] == saved("prsi")["rules"] | {"hand_size": 3}


def test_runs_whose_rules_disagree_are_refused():
    first, second = (tiny(name, opponent="self", rules=name) for name in ("prsi", "german"))
    with pytest.raises(ValueError, match="different rules"):
        tiny("run", start_from=first, opponent=second)
    assert tiny("run", start_from=first, opponent=second, rules="prsi").exists()


# Settings


def test_equal_settings_train_alike():
    base = TrainSettings("run", "self", games=32, horizon=4, reports=0, steps=1)
    train(replace(base, learn_share=1.0, minibatch=2048))
    assert (saved("run")["learn_share"], saved("run")["minibatch"]) == (1, 2048)


def test_a_runs_settings_file_is_the_arguments_that_repeat_it():
    agent = tiny("run", opponent="self")
    assert train(TrainSettings("again", **saved("run"))).read_bytes() == agent.read_bytes()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--learner batch_ppo --discount 0.5", "discount needs the learner maskable_ppo"),
        ("--learner maskable_ppo --reward outlook", "reward needs the learner batch_ppo"),
        ("--learner maskable_ppo --reward points", "reward needs the learner batch_ppo"),
        ("--opponent self --attack-share 0.3", "attack_share needs opponent 'league'"),
        ("--opponent self --pool-share 0.5", "pool_share needs"),
        ("--opponent greedy --pool-share 0.5", "pool_share needs"),
        ("--start-from champion-v1 --width 64", "has width=320, not 64"),
        ("--start-from champion-v1 --belief-width 64", "has belief_width=128, not 64"),
    ],
)
def test_a_setting_that_the_run_would_ignore_is_refused(capsys, flags, cause):
    assert main(["train", "--out=run", *QUICK, *flags.split()]) == 2
    assert cause in capsys.readouterr().err
    assert not Path("run").exists()


def test_no_other_setting_changes_the_learner():
    tiny("plain"), tiny("hasty", haste=0.001)
    assert saved("plain")["learner"] == saved("hasty")["learner"] == "batch_ppo"


def test_the_help_shows_the_defaults_of_a_league(capsys):
    with pytest.raises(SystemExit):
        main(["train", "--help"])
    assert "(default: 1024; league: 4096)" in " ".join(capsys.readouterr().out.split())


# Bots that hang


@pytest.mark.slow
@pytest.mark.parametrize("command", ["train --opponent", "exploit"])
def test_a_bot_that_hangs_ends_the_run_saved(tmp_path, capsys, command):
    bot = write_bot(tmp_path / "bot.py", HANGING)
    flags = "--out=run", "--start-from=champion-v1", *QUICK, "--steps=1000000", "--move-seconds=2"
    assert main([*command.split(), bot, *flags]) == 2
    assert re.search("took more than 2 s.* Saved after", capsys.readouterr().err)
    assert make_agent("run")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
def test_with_default_flags_sigterm_saves_a_run_whose_bot_hangs(tmp_path):
    bot = write_bot(tmp_path / "bot.py", HANGING)
    command = [sys.executable, "-m", "maumau_agents", "train", "--out=run", f"--opponent={bot}"]
    with subprocess.Popen([*command, *TINY_FLAGS], stderr=subprocess.PIPE, text=True) as process:
        try:
            while not Path("bot.py.hangs").exists():
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.1)
            process.send_signal(signal.SIGTERM)
            assert "Saved after" in process.communicate(timeout=45)[1]
        finally:
            process.kill()
    assert make_agent("run")


# Work that can be taken up


def test_a_network_that_imports_from_a_plain_folder_can_be_loaded(tmp_path):
    file = tmp_path / "code" / "net.py"
    network = write_network(file, "return same(logits)")
    file.write_text("from blocks.layers import same\n" + file.read_text())
    (file.parent / "blocks").mkdir()
    (file.parent / "blocks" / "layers.py").write_text("def same(x): return x")
    agent = tiny("run", network=network)
    file.parent.rename("gone")
    assert make_agent(agent).history == 4
    assert train(TrainSettings("run", resume=True, steps=2 * ROLLOUT)) == agent


def test_a_network_whose_copy_could_not_be_loaded_is_refused_before_it_trains(tmp_path):
    (tmp_path / "table.txt").write_text("1")
    reading = "import pathlib; pathlib.Path(__file__).with_name('table.txt').read_text()"
    network = write_network(tmp_path / "net.py", init=reading)
    with pytest.raises(ValueError, match=r"could not be loaded.*table\.txt"):
        tiny("run", network=network)
    assert not Path("run").exists()


def test_a_batch_norm_never_gets_a_minibatch_of_one_row(tmp_path):
    network = write_network(
        tmp_path / "net.py", "return self.norm(logits)", "self.norm = nn.BatchNorm1d(41)"
    )
    assert tiny("run", network=network, games=43, horizon=3, minibatch=64, learn_share=1).exists()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="limits the size of files")
def test_a_full_disk_is_one_line_and_the_run_goes_on_later():
    """The log outgrows a limit on the size of files, which the checkpoint stays under."""
    tiny("run", opponent="self", rules="tiny", width=1, depth=1, games=2, horizon=1, steps=1)
    limit = 2 * Path("run/checkpoint.safetensors").stat().st_size
    program = f"""\
import resource, sys
from maumau_agents import TrainSettings, train
from maumau_agents.cli import main
train(TrainSettings("run", resume=True, steps=4))  # Whatever is compiled is cached by now.
resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit}))
sys.exit(main(["train", "--out=run", "--resume", "--steps=100000"]))
"""
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, timeout=120
    )
    assert "Traceback" not in done.stderr
    assert done.returncode == 2
    assert os.strerror(errno.EFBIG) in done.stderr.splitlines()[-1]
    assert "--resume" in done.stderr.splitlines()[-1]
    assert train(TrainSettings("run", resume=True, steps=6)).exists()


# Other machines


def test_gradients_are_clipped_where_torch_has_no_foreach(monkeypatch):
    """As on mps."""
    for check in ("_has_foreach_support", "_device_has_foreach_support"):
        monkeypatch.setattr(f"torch.nn.utils.clip_grad.{check}", lambda *_: False)
    assert tiny("run", opponent="self").exists()


def test_a_first_update_within_one_tick_of_the_clock(monkeypatch):
    monkeypatch.setattr("time.monotonic", lambda: 1.0)
    assert tiny("run", opponent="self").exists()


@pytest.mark.parametrize("how", ["maskable_ppo", "custom"])
def test_training_on_the_cpu_leaves_cuda_alone(tmp_path, monkeypatch, how):
    def old_driver(*_):
        raise RuntimeError("The NVIDIA driver on your system is too old")

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_rng_state", old_driver)
    network = write_network(tmp_path / "net.py")
    assert tiny("run", **{"network": network} if how == "custom" else {"learner": how}).exists()
