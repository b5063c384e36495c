"""Python bots in a process of their own."""

import os
import subprocess
import sys
import threading

import numpy as np
import pytest

from maumau_agents import BotError, TextAgent, evaluate
from maumau_agents.players.isolation import process
from maumau_env import Rules, load_records, view
from sample_bots import EXAMPLES, SHORT, write_bot

pytestmark = pytest.mark.slow

LIMIT = 2  # Far more than an honest bot takes.
ONE_ROUND = Rules(target_score=1)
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
        if any(view(self.rules, *row).debt == 2 and row[0][0] for row in zip(observations, masks)):
            {mishap}
        liking = 10 + np.outer(state + histories.sum(axis=1), np.arange(41)) % 37
        liking[:, [DRAW, PASS, MAU_MAU]] = 2, 1, 99
        return (liking * masks).argmax(axis=1), state
"""


def test_a_bot_file_has_its_own_process_and_a_limit_by_default(tmp_path, monkeypatch):
    monkeypatch.setattr("maumau_agents.play_loop.MOVE_SECONDS", LIMIT)
    with pytest.raises(BotError, match=f"took more than {LIMIT} s for a choice"):
        evaluate(write_bot(tmp_path / "sleeper.py", "time.sleep(999)"), matches=2)
    with pytest.raises(BotError, match="exited, with status 0") as caught:
        evaluate(["greedy", write_bot(tmp_path / "quitter.py", "os._exit(0)")], matches=2)
    assert len(caught.value.results) == 1


def test_one_flag_brings_it_into_our_process(tmp_path):
    bot = write_bot(tmp_path / "bot.py", "raise KeyError(os.getpid())")
    with pytest.raises(BotError, match=f"KeyError: {os.getpid()} ") as caught:
        evaluate(bot, matches=2, in_process=True)
    assert isinstance(caught.value.__cause__, KeyError)


def test_it_plays_and_counts_as_in_our_process():
    bots = [EXAMPLES / f"{form}_bot.py" for form in ("function", "class", "memory")]
    apart, here = (evaluate(bots, "expert", SHORT, 70, in_process=here) for here in (False, True))
    assert apart == here and 0 < apart[0].deferred_share < 1


def test_a_lost_memory_costs_the_match_at_fault_alone(tmp_path, recwarn):
    moves, counts = {}, {}
    for name, mishap in {"raises": "1 // 0", "exits": "import os; os._exit(3)"}.items():
        (bot := tmp_path / f"{name}.py").write_text(CHRONICLER.replace("{mishap}", mishap))
        options = {"save_matches": tmp_path / name, "in_process": name == "raises"}
        (result,) = evaluate(bot, rules=SHORT, matches=12, on_error="forfeit", **options)
        assert 0 < result.forfeits < 6
        counts[name] = result.decisions, result.calls, result.catches
        records = load_records(tmp_path / name)
        moves[name] = [record.moves for record in records]
        for record in records:
            for seat, reason in record.forfeits:
                game = record.game()
                assert view(SHORT, game.observe(seat), game.action_mask(seat)).debt == 2
                assert ("status 3" if name == "exits" else "ZeroDivisionError") in reason
    assert moves["exits"] == moves["raises"] and counts["exits"] == counts["raises"]
    assert any("status 3" in str(each.message) for each in recwarn)


def test_neither_compiling_nor_a_long_batch_of_quick_choices_runs_out_the_time(tmp_path):
    body = f"""
from numba.core.compiler_lock import global_compiler_lock
with (log := pathlib.Path({str(tmp_path / "log")!r})).open("a") as file:
    print(os.getpid(), file=file)
if (choices := len(log.read_text().split())) == 1:
    with global_compiler_lock:
        time.sleep({LIMIT + 0.5})
elif choices < 10:
    time.sleep({LIMIT / 6})"""
    bot = write_bot(tmp_path / "bot.py", body)
    evaluate(bot, rules=ONE_ROUND, matches=64, move_seconds=LIMIT)
    assert len(set((tmp_path / "log").read_text().split())) == 1


def test_a_lost_process_takes_no_count_of_earlier_replies_with_it(tmp_path):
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


def test_replies_count_once_in_matches_that_begin_again(tmp_path, recwarn):
    (tmp_path / "exits.py").write_text(CHRONICLER.format(mishap="import os; os._exit(3)"))
    model = TextAgent(lambda prompt: "No idea.", retries=1)
    (result,) = evaluate([model], [tmp_path / "exits.py"], SHORT, 12, on_error="forfeit")
    assert model.fallbacks > result.fallbacks, "No match began again."
    assert result.replies == result.unusable_replies == 2 * result.fallbacks == 2 * result.decisions


def test_replies_count_once_in_a_call_that_fails(recwarn):
    def ask(prompt):
        return "Move: " + prompt.split("Legal moves:")[1].split()[1 // ("2 owed" not in prompt)]

    model = TextAgent(ask)
    (result,) = evaluate([model], rules=SHORT, matches=24, on_error="forfeit")
    assert model.replies > result.replies == result.decisions


def test_nothing_that_a_bot_does_to_its_process_touches_the_run(tmp_path, capfd):
    body = """
import asyncio, sys
os.chdir('/'); print('from Python'); os.write(1, b'from C')
if view.debt: raise KeyboardInterrupt
if view.phase == 'wish': raise asyncio.CancelledError
if view.phase == 'call': input()"""
    folder = os.getcwd()  # noqa: PTH109
    results = evaluate(write_bot(tmp_path / "bot.py", body), matches=40, on_error="forfeit")
    causes = {failure.reason.split()[1].strip(":") for failure in results.failures}
    assert causes == {"KeyboardInterrupt", "CancelledError", "EOFError"}
    out, err = capfd.readouterr()
    assert "from Python" in err and "from C" in err and not out
    assert os.getcwd() == folder  # noqa: PTH109


def test_no_seed_is_sent_to_the_server(tmp_path, monkeypatch):
    sent, exchange, seed = [], process.Process.exchange, 0x1234_5678_9ABC_DEF0
    monkeypatch.setattr(
        process.Process, "exchange", lambda *call: sent.append(call[1]) or exchange(*call)
    )
    saved = tmp_path / "matches"
    evaluate(EXAMPLES / "class_bot.py", rules=SHORT, matches=8, seed=seed, save_matches=saved)
    traffic = b"".join(sent)
    assert len(sent) > 20
    for secret in (seed, *(record.seed for record in load_records(saved))):
        assert np.uint64(secret).tobytes() not in traffic and str(secret).encode() not in traffic


def test_it_needs_no_fork_no_main_guard_and_no_leave_to_have_children(tmp_path):
    """Windows has no `fork`, and a Dask worker is a daemon."""
    (tmp_path / "script.py").write_text("""
import multiprocessing, os
vars(os).pop("fork", None)
print("began", flush=True)
multiprocessing.current_process().daemon = True
from maumau_agents import DEFER, evaluate
here = os.getpid()
def apart(view):
    return DEFER if os.getpid() != here else None
print(evaluate(apart, matches=2, move_seconds=60)[0].matches)""")
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (["began", "2"], "")


def test_a_bot_that_cannot_travel_is_refused():
    lock = threading.Lock()
    with pytest.raises(ValueError, match="cannot be sent to a process of its own"):
        evaluate(lambda view: lock.locked(), move_seconds=1, on_error="forfeit")
