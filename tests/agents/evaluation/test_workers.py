import json
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

import pytest

from maumau_agents import BotError, evaluate, tournament
from maumau_agents._util.parallel import LocalWorkers, cluster, run_jobs
from maumau_agents.cli import main
from sample_bots import (
    EXAMPLES,
    SHORT,
    Fixed,
    fails_on_a_debt_of_four,
    is_alive,
    wait_for,
    write_bot,
    write_network,
)

pytestmark = pytest.mark.slow

DICE = f"{EXAMPLES / 'class_bot.py'}:Dice"
LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]


def killer(folder):
    """A bot that ends one worker abruptly, in the middle of a match."""
    return write_bot(
        folder / "killer.py",
        f"if os.getpid() != {os.getpid()} and view.debt == 4:\n"
        f"    try: os.mkdir({str(folder / 'killed')!r})\n"
        "    except FileExistsError: return DEFER\n"
        "    os.kill(os.getpid(), 9)",
    )


def command_results(folder, *words):
    arguments = ["--rule", "target_score=30", "--matches", "300", "--in-process"]
    assert main([*words, *arguments, "--json", f"{folder}/out.json"]) == 0
    written = json.loads((folder / "out.json").read_text())
    for result in written["results"]:
        del result["seconds_per_decision"]
    return written


def test_threads_give_the_results_of_a_plain_run():
    run = partial(tournament, [DICE, Fixed(), "random"], SHORT, 100, 4, in_process=True)
    with ThreadPoolExecutor(3) as executor:
        assert run(executor) == run()


def test_two_workers_give_the_results_of_one_although_a_worker_is_killed(tmp_path):
    words = "evaluate", DICE, killer(tmp_path), "greedy"
    assert command_results(tmp_path, *words, "--workers", "2") == command_results(tmp_path, *words)
    assert (tmp_path / "killed").exists()


def test_a_users_own_pool_reports_the_same_error_and_may_break(tmp_path):
    def failure(executor):
        with pytest.raises(BotError) as caught:
            evaluate(fails_on_a_debt_of_four, rules=SHORT, matches=300, executor=executor)
        return caught.value.failure

    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert failure(pool) == failure(None)
        with pytest.warns(UserWarning, match="lost a worker"):
            results = evaluate(
                killer(tmp_path), rules=SHORT, in_process=True, matches=300, executor=pool
            )
    assert results == evaluate(killer(tmp_path), rules=SHORT, in_process=True, matches=300)


def test_on_windows_a_pool_is_small_enough_and_every_wait_has_a_timeout(monkeypatch):
    class Late(Future):
        def exception(self, timeout=None):
            timeouts.append(timeout)
            if len(timeouts) < 3:
                raise TimeoutError
            self.set_result("done")

    timeouts = []
    executor = SimpleNamespace(submit=lambda *_: Late())
    assert [*run_jobs(executor, str, [0], str)] == ["done"] and all(timeouts)
    pytest.importorskip("loky")
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(ValueError, match="from 1 to 61"):
        LocalWorkers(62)


@pytest.mark.skipif(sys.platform == "win32", reason="needs `is_alive`")
def test_a_busy_worker_ends_with_its_killed_parent():
    program = """
import os, time
from maumau_agents._util.parallel import LocalWorkers
pool = LocalWorkers(1)
pool.submit(lambda: print(os.getpid(), flush=True) or time.sleep(999)).result()"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as parent:
        worker = int(parent.stdout.readline())
        parent.kill()
    wait_for(lambda: not is_alive(worker))


def test_a_bot_that_kills_every_worker_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("maumau_agents._util.parallel.RETRIES", 1)
    bot = write_bot(tmp_path / "crash.py", "os._exit(1)")
    with LocalWorkers(1) as pool, pytest.raises(OSError, match=r"crash\.py:bot .* died"):
        evaluate(["greedy", bot], rules=SHORT, matches=20, executor=pool, in_process=True)


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
@pytest.mark.parametrize(("workers", "name"), [("2", "SIGINT"), ("1", "SIGHUP"), ("2", "SIGTERM")])
def test_a_signal_names_the_bot_and_keeps_what_was_finished(workers, name, tmp_path):
    number = getattr(signal, name)
    bot = write_bot(
        tmp_path / "slow.py",
        f"os.makedirs({str(tmp_path / 'busy')!r}, 0o777, True)\ntime.sleep(999)",
    )
    command = [sys.executable, "-m", "maumau_agents", "evaluate", "greedy", bot, "--matches", "20"]
    command += ["--workers", workers, "--json", "out.json", "--save-matches", "saved"]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        try:
            wait_for(
                lambda: (tmp_path / "busy").exists() and len([*tmp_path.glob("saved/0*")]) == 2
            )
            time.sleep(0.5)
            os.killpg(process.pid, number)
            out, err = process.communicate(timeout=120)
        finally:
            process.kill()
    assert process.returncode == 130
    assert bot in err and ("was thinking" in err or workers == "2")
    assert "Traceback" not in err
    assert "Stopped early" in out
    written = json.loads((tmp_path / "out.json").read_text())
    assert (written["complete"], len(written["results"])) == (False, 1)


@pytest.fixture
def scheduler(tmp_path):
    """The address of a real Dask scheduler with two workers, all on loopback."""
    pytest.importorskip("distributed")
    home, processes = tmp_path / "cluster", []
    home.mkdir()

    def start(role, *words):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *words, *LOOPBACK]
        processes.append(subprocess.Popen(command, cwd=home, stderr=subprocess.DEVNULL))

    try:
        file = home / "scheduler.json"
        start("scheduler", "--port", "0", "--scheduler-file", str(file))
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        for _ in range(2):
            start("worker", address, "--no-nanny", "--nthreads", "1", "--local-directory", ".")
        yield address
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_needs_no_shared_disk_and_survives_a_killed_worker(scheduler, tmp_path):
    words = "evaluate", DICE, killer(tmp_path), "greedy"
    on_cluster = command_results(tmp_path, *words, "--scheduler", scheduler)
    assert (tmp_path / "killed").exists()
    assert on_cluster == command_results(tmp_path, *words)

    files = [tmp_path / "bot.py", write_network(tmp_path / "agent.safetensors")]
    agents = [write_bot(files[0], ""), files[1], lambda view: view.legal_actions[0]]
    plain = evaluate(agents, rules=SHORT, matches=40)
    with cluster(scheduler) as executor:

        class WithoutFiles:
            def submit(self, *job):
                for file in files:
                    file.unlink(missing_ok=True)
                return executor.submit(*job)

        assert evaluate(agents, rules=SHORT, matches=40, executor=WithoutFiles()) == plain
        with pytest.raises(BotError, match="ZeroDivisionError"):
            evaluate(lambda view: 1 // 0, executor=executor)

        body = "import threading\nraise ValueError(threading.Lock().locked)"  # It defies pickle.
        with pytest.raises(BotError, match=r"failed. ValueError: .*\(stubborn.py, line 5\)"):
            evaluate(write_bot(tmp_path / "stubborn.py", body), executor=executor)

        body = f"pathlib.Path({str(tmp_path)!r}, 'pid').write_text(str(os.getpid()))\n"
        fragile = write_bot(tmp_path / "fragile.py", f"{body}if view.debt == 4: os._exit(0)")
        settings = {"rules": SHORT, "matches": 20, "on_error": "forfeit"}
        results = evaluate(fragile, executor=executor, **settings)
        wait_for(lambda: not is_alive(int((tmp_path / "pid").read_text())))
        assert results == evaluate(fragile, **settings) and results[0].forfeits
