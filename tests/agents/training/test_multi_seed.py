"""One run for each of several seeds."""

import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from distributed import LocalCluster

from maumau_agents import TrainSettings, make_agent, train_seeds
from maumau_agents.cli import main
from maumau_agents.training import multi_seed
from maumau_agents.training.run_dir import RunFolder
from tiny_runs import ROLLOUT, TINY, TINY_FLAGS, tiny, write_network


def settings(out, **more):
    return TrainSettings(out, **TINY | {"opponent": "self", "steps": ROLLOUT} | more)


def steps_of(out):
    group = RunFolder(out)
    return {seed: group.of_seed(seed).load()[0].steps // ROLLOUT for seed in group.seeds()}


@pytest.mark.slow
def test_each_is_the_single_run_of_its_seed_here_in_processes_and_on_dask(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    network = write_network(tmp_path / "net.py", "return nn.functional.dropout(logits)")
    flags = ["train", *TINY_FLAGS, "--steps=1", "--network=net.py:Net", "--seed=7", "--seeds=2"]
    assert main([*flags, "--out=here"]) == main([*flags, "--out=local", "--workers=2"]) == 0
    how = {"n_workers": 1, "threads_per_worker": 2, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(host="127.0.0.1", protocol="tcp://", processes=False, **how) as cluster:
        assert main([*flags, "--out=dask", f"--scheduler={cluster.scheduler_address}"]) == 0
    for seed in (7, 8):
        single = make_agent(tiny(f"single-{seed}", network=network, seed=seed)).weights_sha256
        for out in ("here", "local", "dask"):
            assert make_agent(f"{out}/seed-{seed}/agent.py").weights_sha256 == single


@pytest.mark.slow
def test_all_resume_with_one_code_even_those_that_had_not_begun(tmp_path, monkeypatch, capsys):
    def stopping(member, **more):
        if member.seed == 1:
            raise KeyboardInterrupt
        return run(member, **more)

    run, out, network = multi_seed.run, tmp_path / "runs", write_network(tmp_path / "net.py")
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt, match="--resume"):
        patched.setattr(multi_seed, "run", stopping)
        train_seeds(settings(out, network=network), 3)
    assert steps_of(out) == {0: 1, 1: 0, 2: 0}
    (tmp_path / "net.py").unlink()
    resume = ["train", f"--out={out}", "--resume"]
    assert main([*resume, "--players=2"]) == 0
    assert steps_of(out) == {0: 1, 1: 1, 2: 1}
    assert main([*resume, "--seeds=4", f"--steps={2 * ROLLOUT}"]) == 0
    assert steps_of(out) == dict.fromkeys(range(4), 2)
    for flag, cause in [("--seeds=2", "has 4 seeds"), ("--seed=1", "seed=0"), ("--width=9", "=8")]:
        assert main([*resume, flag]) == 2
        assert cause in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
def test_a_signal_makes_workers_save_that_never_hear_it(tmp_path):
    def signal_when_begun():
        while not (finished.wait(0.02) or any(tmp_path.glob("seed-0/tensorboard"))):
            pass
        signal.raise_signal(signal.SIGTERM)

    finished = threading.Event()
    with ThreadPoolExecutor(1) as worker, ThreadPoolExecutor(1) as user:
        user.submit(signal_when_begun)
        with pytest.raises(KeyboardInterrupt, match="saved"):
            train_seeds(settings(tmp_path, steps=10**9, checkpoint_seconds=1000), 2, worker)
        steps = steps_of(tmp_path)
    assert steps[0] > 0 == steps[1]


def test_a_failing_seed_lets_the_others_finish(tmp_path, monkeypatch):
    def failing(member, **more):
        if member.seed == 0:
            raise ValueError("It diverged.")
        return run(member, **more)

    run = multi_seed.run
    monkeypatch.setattr(multi_seed, "run", failing)
    with pytest.raises(ValueError, match=r"1 of 2 seeds failed. Seed 0: It diverged"):
        train_seeds(settings(tmp_path), 2)
    assert steps_of(tmp_path) == {0: 0, 1: 1}


def test_a_group_and_a_single_run_never_share_a_folder_and_old_seeds_go(tmp_path):
    train_seeds(settings(tmp_path), 3)
    with pytest.raises(ValueError, match=r"--resume .* --overwrite"):
        train_seeds(settings(tmp_path), 3)
    with pytest.raises(ValueError, match="several seeds"):
        tiny(tmp_path, overwrite=True)
    with pytest.raises(ValueError, match="several seeds"):
        make_agent(tmp_path)
    with pytest.raises(ValueError, match="single run"):
        train_seeds(settings(tmp_path / "seed-0", overwrite=True), 2)
    with pytest.raises(ValueError, match="nobody"):
        train_seeds(settings(tmp_path, overwrite=True, opponent="nobody"), 2)
    assert steps_of(tmp_path) == {0: 1, 1: 1, 2: 1}
    paths = train_seeds(settings(tmp_path, overwrite=True, steps=2 * ROLLOUT), 2)
    assert sorted(tmp_path.glob("*/agent.safetensors")) == paths
    assert steps_of(tmp_path) == {0: 2, 1: 2}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--seeds=0", "seeds must be"),
        ("--workers=2", "need --seeds"),
        (f"--seeds=2 --seed={2**64 - 1}", "seed must be"),
        ("--seeds=2 --resume", "no run to resume"),
    ],
)
def test_a_mistake_prints_one_line_and_writes_nothing(tmp_path, capsys, flags, cause):
    assert main(["train", f"--out={tmp_path / 'runs'}", *flags.split()]) == 2
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
