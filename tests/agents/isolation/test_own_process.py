"""Bots in a process of their own."""

import json
import os
import pickle
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from maumau_agents import BotError, evaluate, tournament
from maumau_agents._util.parallel import LocalWorkers
from maumau_agents.cli import main
from maumau_agents.evaluation.playing import failures
from maumau_agents.evaluation.playing.arena import deal_seeds
from maumau_agents.isolation import clock, processes, remote
from maumau_env import Rules, load_records, view
from sample_bots import SHORT, is_alive, wait_for, write_bot

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

LIMIT = 1  # Far more than an honest bot takes.
ONE_ROUND = Rules(target_score=1)
CRASH = "import ctypes; ctypes.string_at(0)"
NOTE_PID = "pathlib.Path(__file__).with_name(f'{os.getpid()}.pid').touch()"
CHRONICLER = """
import numpy as np
from maumau_env import CATCH, DRAW, MAU, MAU_MAU, PASS, Rules, view

class Chronicler:
    '''Its every choice depends on its memory and its history.'''
    history = 8

    def __init__(self, rules, seed):
        self.rules = rules

    def initial_state(self, n):
        return np.zeros(n, int)

    def watch(self, seats, actions, state):
        return (3 * state + actions + seats) % 1009

    def act(self, observations, masks, state, histories):
        if any(view(self.rules, *row).debt == 4 for row in zip(observations, masks)):
            {mishap}
        liking = 10 + np.outer(state + histories.sum(axis=1), np.arange(41)) % 37
        liking[:, [DRAW, PASS, MAU_MAU]] = 2, 1, 99
        return (liking * masks).argmax(axis=1), state
"""


def pids_in(folder):
    return [int(file.stem) for file in folder.rglob("*.pid")]


def test_a_teachers_command_rates_a_class_with_bots_that_hang_exit_and_crash(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(failures, "STRIKES", 2)
    monkeypatch.chdir(tmp_path)
    honest = {"ann": "", "bob": "if view.phase == 'drawn': return 37"}
    culprits = {"cat": "while True: pass", "dan": "os._exit(0)", "eve": CRASH}
    for name, body in (honest | culprits).items():
        write_bot(tmp_path / "students" / name / "bot.py", f"{NOTE_PID}\n{body}")
        write_bot(tmp_path / "stand-ins" / f"{name}.py", honest.get(name, ""))
    words = f"--move-seconds {LIMIT} --report class.html --json class.json --matches 70"
    assert main(["tournament", "students/", *words.split(), "--rule", "target_score=1"]) == 0
    shown, written = capsys.readouterr().out, json.loads((tmp_path / "class.json").read_text())
    causes = (
        f"cat took more than {LIMIT} s",
        "dan exited, with status 0",
        "eve crashed, with SIGSEGV",
    )
    for text in (*causes, "cat kept hanging, exiting or crashing, so it forfeits the rest"):
        assert text in shown and text in (tmp_path / "class.html").read_text("utf-8")
    assert {each["agent"] for each in written["ratings"][3:]} == set(culprits)
    for name in culprits:
        forfeits = sum(each["forfeits"] for each in written["results"] if each["agent"] == name)
        assert forfeits == sum(
            each["count"] for each in written["failures"] if each["agent"] == name
        )
    plain = json.loads(tournament("stand-ins", ONE_ROUND, 70).to_json())
    for ours, theirs in zip(written["results"], plain["results"], strict=True):
        if not {ours["agent"], ours["opponent"]} & set(culprits):
            differing = {key for key in ours if ours[key] != theirs[key]}
            assert differing <= {"seconds_per_decision", "agent_full_name", "opponent_full_name"}
    assert pids_in(tmp_path) and not any(map(is_alive, pids_in(tmp_path)))


@pytest.mark.filterwarnings("ignore:.*repeat another")
def test_a_lost_process_costs_that_match_alone_and_no_memory(tmp_path):
    bots = {}
    for name, mishap in {"raises": "1 // 0", "exits": "import os; os._exit(3)"}.items():
        (tmp_path / f"{name}.py").write_text(CHRONICLER.replace("{mishap}", mishap))
        bots[f"class {name}"] = tmp_path / f"{name}.py"
        body = f"if view.debt == 4: {mishap}"
        bots[f"function {name}"] = write_bot(tmp_path / name / "bot.py", body)
    saved = tmp_path / "matches"
    results = evaluate(bots, rules=SHORT, matches=30, on_error="forfeit", save_matches=saved)
    moves = {name: [] for name in bots}
    for record in load_records(saved):
        name = next(name for name in record.players if name != "greedy")
        moves[name].append(record.moves)
        for seat, reason in record.forfeits:
            game = record.game()
            assert view(SHORT, game.observe(seat), game.action_mask(seat)).debt == 4
            assert ("status 3" if "exits" in name else "ZeroDivisionError") in reason
    assert all(0 < result.forfeits < 10 for result in results)
    assert moves["class exits"] == moves["class raises"]
    assert moves["function exits"] == moves["function raises"]

    (tmp_path / "sound.py").write_text(CHRONICLER.replace("{mishap}", "pass"))
    here = evaluate(tmp_path / "sound.py", rules=SHORT, matches=30, save_matches=tmp_path / "here")
    assert here[0].forfeits == 0
    for whole, cut in zip(load_records(tmp_path / "here"), moves["class exits"], strict=True):
        assert whole.moves[: len(cut)] == cut


def test_giving_up_does_not_depend_on_the_executor_and_no_child_stays(tmp_path):
    fragile = write_bot(tmp_path / "fragile.py", f"{NOTE_PID}\nif view.debt == 4: os._exit(0)")
    steady = write_bot(tmp_path / "steady.py", NOTE_PID)

    def run(executor):
        results = evaluate(
            [fragile, steady], "greedy", ONE_ROUND, 500, 0, executor, on_error="forfeit"
        )
        wait_for(lambda: not any(map(is_alive, pids_in(tmp_path))))
        return results, results.failures

    plain, (exits, given_up) = run(None)
    assert 10 <= exits.count < 20 < plain[0].wins and "forfeits the rest" in given_up.reason
    for executor in ThreadPoolExecutor(2), LocalWorkers(2):
        with executor:
            assert run(executor) == (plain, [exits, given_up])


def test_a_limit_is_for_one_choice_and_without_forfeit_it_stops_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr(remote, "MOST_CHOICES", 1)

    class Slow:
        """In its first seat it needs more than the cap for a call, though little for a choice."""

        def __init__(self, rules, seed):
            self.thoughts = 0 if (tmp_path / "asked alone").exists() else 10

        def act(self, observations, masks):
            if self.thoughts and len(masks) == 1:
                (tmp_path / "asked alone").touch()
            time.sleep(LIMIT / 8 * min(len(masks), self.thoughts))
            self.thoughts = max(0, self.thoughts - len(masks))
            return masks.argmax(axis=1)

    class Stuck:
        def act(self, observations, masks):
            time.sleep(999)

    rules = Rules(target_score=1, auto_calls=True)
    with pytest.raises(BotError, match=f"^Stuck took more than {LIMIT} s for a choice") as caught:
        evaluate([Slow, Stuck()], rules=rules, matches=64, move_seconds=LIMIT)
    assert [(result.agent, result.forfeits) for result in caught.value.results] == [("Slow", 0)]
    assert (tmp_path / "asked alone").exists()


def test_forfeit_alone_sets_a_limit_which_does_not_count_compiling(tmp_path, monkeypatch):
    monkeypatch.setattr(remote, "MOVE_SECONDS", 1)
    body = f"""
from numba.core.compiler_lock import global_compiler_lock
if not (compiled := pathlib.Path({str(tmp_path / "compiled")!r})).exists():
    with global_compiler_lock:
        time.sleep(1.5)
    compiled.touch()
    time.sleep(999)"""
    bot = write_bot(tmp_path / "bot.py", body)
    (failure,) = evaluate(bot, rules=ONE_ROUND, matches=2, on_error="forfeit").failures
    assert (failure.reason, failure.count) == ("took more than 1 s for a choice.", 1)
    assert (tmp_path / "compiled").exists()


@pytest.mark.skipif(not Path("/proc/self/schedstat").exists(), reason="the system does not tell")
def test_a_bot_is_not_charged_for_a_busy_machine(tmp_path):
    """Its first choice takes 0.3 s on a processor that it shares with four others."""
    body = f"""
if not (done := pathlib.Path({str(tmp_path / "done")!r})).exists():
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    began, enough = time.monotonic(), time.thread_time() + 0.3
    others = [os.fork() or sum(range(10**15)) for _ in range(4)]
    while time.thread_time() < enough: pass
    for other in others: os.kill(other, 9)
    done.write_text(str(time.monotonic() - began))"""
    bot = write_bot(tmp_path / "bot.py", body)
    assert not evaluate(bot, rules=ONE_ROUND, matches=2, move_seconds=0.5).failures
    assert float((tmp_path / "done").read_text()) > 0.5


@pytest.mark.parametrize(("pause", "waits"), [(0, 2), (3600, 3)])
def test_a_job_that_was_suspended_gives_the_bot_its_time_anew(pause, waits, monkeypatch):
    now, timeouts = [0.0], []

    def silence():
        now[0] += timeouts[-1] + pause * (len(timeouts) == 2)
        raise TimeoutError

    for module in clock, remote:
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: now[0]))
    channel = SimpleNamespace(settimeout=timeouts.append, sendall=len)
    process = processes.BotProcess("bot", channel, [0.0] * clock.SIZE, lambda: None)
    monkeypatch.setattr(process.answers, "read", silence)
    with pytest.raises(TimeoutError):
        remote._exchange(process, b"", 1)
    assert timeouts[1:] == [1] * (waits - 1) + [1e-3]


def test_a_lost_process_takes_no_count_of_replies_with_it(tmp_path):
    (tmp_path / "model.py").write_text(f"""
import os, pathlib
from maumau_agents import TextAgent
log = pathlib.Path({str(tmp_path / "asked")!r})
def ask(prompt):
    with log.open("a") as file: file.write(".")
    return os._exit(0) if log.stat().st_size == 4 else "No idea."
agent = TextAgent(ask, retries=0)""")
    (result,) = evaluate(tmp_path / "model.py", rules=SHORT, matches=2, on_error="forfeit")
    assert result.forfeits == 1
    assert result.fallbacks == result.decisions == (tmp_path / "asked").stat().st_size - 1


def test_nothing_that_a_bot_does_to_its_process_touches_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr(remote, "LOAD_SECONDS", 2 * LIMIT)
    monkeypatch.setattr(failures, "STRIKES", 1)
    (tmp_path / "sleeper.py").write_text("import time\ntime.sleep(999)\ndef bot(view): pass")
    evil = pickle.dumps(
        type("Evil", (), {"__reduce__": lambda _: (os.mkdir, (str(tmp_path / "x"),))})()
    )
    bodies = {
        "meddler": "import sys; os.chdir('/'); sys.stdout = sys.stderr = None",
        "cancelled": "import asyncio; raise asyncio.CancelledError",
        "interrupter": "raise KeyboardInterrupt",
        "reader": "input()",
        "forger": "import gc, socket\nfrom maumau_agents.hosting import wire\n"
        "for each in gc.get_objects():\n"
        f"    if type(each) is socket.socket and each.fileno() > 0: wire.send(each, {evil!r})",
    }
    bots = {name: write_bot(tmp_path / f"{name}.py", body) for name, body in bodies.items()}
    bots["sleeper"] = tmp_path / "sleeper.py"
    results = evaluate(bots, rules=ONE_ROUND, matches=4, on_error="forfeit")
    assert [result.forfeits for result in results] == [0, 4, 4, 4, 4, 4]
    reasons = {failure.agent: failure.reason for failure in reversed(results.failures)}
    assert (
        "CancelledError" in reasons["cancelled"] and "KeyboardInterrupt" in reasons["interrupter"]
    )
    assert "EOFError" in reasons["reader"] and "s to load" in reasons["sleeper"]
    assert not (tmp_path / "x").exists()


def test_no_seed_is_sent_to_a_bots_process(tmp_path, monkeypatch):
    sent, send, seed = [], remote.wire.send, 0x1234_5678_9ABC_DEF0
    monkeypatch.setattr(remote.wire, "send", lambda *call: sent.append(call[1]) or send(*call))
    evaluate(
        write_bot(tmp_path / "bot.py", ""), rules=SHORT, matches=8, seed=seed, on_error="forfeit"
    )
    traffic = b"".join(sent)
    assert len(sent) > 20
    for secret in (seed, *deal_seeds(seed, range(4)).tolist()):
        assert np.uint64(secret).tobytes() not in traffic and str(secret).encode() not in traffic


def test_killing_the_run_ends_a_bot_that_is_stuck_in_c_and_all_that_it_started(tmp_path):
    bot = write_bot(
        tmp_path / "bot.py",
        f"if not os.fork(): {NOTE_PID}; time.sleep(999)\n{NOTE_PID}\nsum(range(10**15))",
    )
    command = [sys.executable, "-m", "maumau_agents", "evaluate", bot, "--on-error", "forfeit"]
    with subprocess.Popen(command) as run:
        try:
            wait_for(lambda: len(pids_in(tmp_path)) == 2)
        finally:
            run.kill()
    wait_for(lambda: not any(map(is_alive, pids_in(tmp_path))))


def test_where_there_is_no_fork_each_process_is_spawned(tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "CAN_FORK", False)
    bot = write_bot(
        tmp_path / "bot.py",
        f"{NOTE_PID}\nif len([*pathlib.Path(__file__).parent.glob('*.pid')]) == 1: os._exit(7)",
    )
    results = evaluate(bot, rules=ONE_ROUND, matches=6, on_error="forfeit")
    assert [(each.reason, each.count) for each in results.failures] == [
        ("exited, with status 7.", 1)
    ]
    assert not any(map(is_alive, pids_in(tmp_path)))


def test_a_bot_that_cannot_travel_is_refused():
    lock = threading.Lock()
    with pytest.raises(ValueError, match="cannot be sent to a process of its own"):
        evaluate(lambda view: lock.locked(), move_seconds=1, on_error="forfeit")
