"""Bots as programs, in any language."""

import copy
import dataclasses
import gc
import hashlib
import json
import multiprocessing
import os
import pickle
import queue
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from maumau_agents import BotError, PlayLoop, evaluate, make_agent, matches, tournament
from maumau_agents._util.signals import defer_signals
from maumau_agents.cli import main
from maumau_agents.play_loop import Isolation, open_driver
from maumau_agents.players import isolation
from maumau_agents.players.isolation import process, protocol
from maumau_agents.players.isolation.process import Command
from maumau_agents.players.loading.factory import factory_for
from maumau_env import Batch, Rules, load_records, view
from sample_bots import EXAMPLES, SHORT, is_alive, wait_for

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

ONE_ROUND = Rules(target_score=1)
PYTHON = f'"{sys.executable}" -I -S'
# It notes its process and all that it is sent. `mishap` runs before each reply with actions.
PROGRAM = """
import json, os, pathlib, sys, time
here = pathlib.Path(__file__).parent
(here / f"{{os.getpid()}}.pid").touch()
def say(text):
    sys.stdout.write(text)
    sys.stdout.flush()
for line in sys.stdin:
    with (here / "heard").open("a") as file:
        file.write(line)
    request = json.loads(line)
    if request["type"] == "hello":
        say(json.dumps({greeting!r}) + "\\n")
        continue
    positions = request["positions"]
    liking = lambda action: -action if action in (36, 37) else action
    actions = [max(each["legal_actions"], key=liking) for each in positions]
    chances = [[float(each == action) for each in range(41)] for action in actions]
    reply = {{"actions": actions, "probabilities": chances}}
    {mishap}
    say(json.dumps(reply) + "\\r\\n")
(here / "finished").touch()
"""


def write_program(folder, mishap="pass", **greeting):
    greeting = {"protocol": 1, "fields": ["legal_actions", "debt"], **greeting}
    folder.mkdir(exist_ok=True)
    (folder / "program.py").write_text(PROGRAM.format(greeting=greeting, mishap=mishap))
    return f'cmd:{PYTHON} "{folder / "program.py"}"'


def heard(folder):
    return [json.loads(line) for line in (folder / "heard").read_text().splitlines()]


def pids_in(folder):
    return [int(file.stem) for file in folder.rglob("*.pid")]


def require(tool):
    if not shutil.which(tool):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {tool}")


def stays_in_suit(view):
    """What both starters do."""
    lengths = np.bincount([card // 8 for card in view.hand if card % 8 != 4], minlength=4)
    liking = [2 if card % 8 == 4 else 3 + lengths[card // 8] for card in range(32)]
    return max(view.legal_actions, key=[*liking, *lengths, 1, 0, 38, 39, 40].__getitem__)


@pytest.mark.slow
@pytest.mark.parametrize("tool", ["node", "cc"])
def test_a_starter_makes_the_moves_that_it_describes(tool, tmp_path, monkeypatch):
    require(tool)
    monkeypatch.chdir(tmp_path)
    name, file = "cmd:node bot.js", Path(shutil.copy(EXAMPLES / "_starters" / "bot.js", "."))
    if tool == "cc":
        name, file = "cmd:./bot.exe", Path("bot.exe")
        flags = "-std=c99", "-Wall", "-Wextra", "-Werror"
        subprocess.run(["cc", *flags, "-o", file, EXAMPLES / "_starters" / "bot.c"], check=True)
    results = evaluate([name, stays_in_suit], "greedy", Rules(3, target_score=30), matches=30)
    ours, theirs = results
    assert (ours.decisions, ours.wins, ours.calls) == (theirs.decisions, theirs.wins, theirs.calls)
    assert ours.calls > ours.missed_calls == 0
    assert results.setup.agents[0].sha256 == hashlib.sha256(file.read_bytes()).hexdigest()

    batch = Batch(num_games=5000, seed=0)  # A line of far more than a pipe holds.
    asked = batch.observations, batch.action_masks
    agent = make_agent(name)
    assert (agent.act(*asked) == make_agent(stays_in_suit).act(*asked)).all()
    assert agent.act(*(array[:0] for array in asked)).shape == (0,)


def test_a_position_holds_what_was_asked_for_and_the_view_says(tmp_path):
    fields = list(reversed(protocol.FIELDS))
    agent = make_agent(write_program(tmp_path, fields=fields, events=9), rules := Rules(3), 2**63)
    batch = Batch(rules, num_games=40, seed=0, history=9)
    for _ in range(150):
        batch.step(batch.random_actions())
    batch.restart([0])
    agent.act(batch.observations, batch.action_masks, batch.histories)
    hello, request = heard(tmp_path)
    assert hello["protocol"] == 1 and 0 <= hello["seed"] < 2**31
    assert Rules.from_dict(hello["rules"]) == rules
    rows = zip(batch.observations, batch.action_masks, batch.histories, strict=True)
    for position, (observation, mask, events) in zip(request["positions"], rows, strict=True):
        expected = dataclasses.asdict(view(rules, observation, mask))
        expected |= {"observation": observation.tolist(), "action_mask": mask.tolist()}
        expected["events"] = events[events > 0].tolist()
        assert list(position) == [*fields, "events"]
        assert position == json.loads(json.dumps({name: expected[name] for name in position}))
    assert any(position["held"] for position in request["positions"])


@pytest.mark.slow
def test_one_process_serves_a_run_and_never_hears_a_matchs_seed(tmp_path):
    seed, saved = 0x1234_5678_9ABC_DEF0, tmp_path / "matches"
    evaluate(write_program(tmp_path), rules=ONE_ROUND, matches=200, seed=seed, save_matches=saved)
    (pid,) = pids_in(tmp_path)
    assert not is_alive(pid) and (tmp_path / "finished").exists()
    given = [request["seed"] for request in heard(tmp_path) if request["type"] == "hello"]
    secrets = {seed, *(record.seed for record in load_records(saved))}
    assert len(set(given)) == len(given) > 4
    assert set(given).isdisjoint(secret % 2**31 for secret in secrets)
    assert not any(str(secret) in (tmp_path / "heard").read_text() for secret in secrets)


@pytest.mark.slow
def test_a_program_is_an_agent_like_any_other(tmp_path):
    name, batch = write_program(tmp_path, probabilities=True), Batch(seeds=range(4))
    agent, asked = make_agent(name), (batch.observations.copy(), batch.action_masks.copy())
    assert (agent.probabilities(*asked).argmax(axis=1) == agent.act(*asked)).all()
    for twin in copy.deepcopy(agent), pickle.loads(pickle.dumps(agent)):
        assert (twin.act(*asked) == agent.act(*asked)).all()
    assert not hasattr(make_agent(write_program(tmp_path / "plain")), "probabilities")
    PlayLoop(batch, [name], 0).run()
    assert batch.finished.all()
    gymnasium.make("MauMau-v0", opponent=name).reset(seed=0)
    del agent, twin
    gc.collect()
    assert not any(map(is_alive, pids_in(tmp_path)))


MISHAPS = {
    "print('thinking...')": r"printed 'thinking\.\.\.', which is no JSON object",
    "sys.stdout.buffer.write(b'\\xff\\x1b[2J\\n')": r"printed '.\\x1b\[2J', which is no JSON",
    "say('[' * 10**5 + '\\n')": r"printed '\[{60}\.\.\.', which is no JSON",
    "while True: say('y\\n')": "printed 'y'",
    "while True: say('y' * 10**6)": "flooded its output, with 'yyy",
    "while True: say('{\"working\":true}\\n')": "flooded its output with heartbeats",
    "say('{\"actions\":[3'); sys.exit(4)": "exited, with status 4, after half a line: '{\"act",
    "say('{\"actions\":[3'); time.sleep(999)": "took more than 1 s for a choice, after half a line",
    "time.sleep(999)": r"took more than 1 s for a choice\.",
    "os.close(1); time.sleep(999)": "(closed its output|took more than 1 s)",
    "os._exit(0)": r"exited, with status 0\.",
    "reply['actions'] += [0]": 'answered .*, where "actions" must list 1 integers',
    "reply['actions'] = [True]": "answered .* must list 1 integers",
    "reply['actions'] = [10**30]": "answered .* must list 1 integers",
    "reply['actions'] = [-1]": "chose an illegal action. -1 is no action",
    "reply = {'error': 'no\\nidea'}": r"failed\. no idea\.",
}
if sys.platform != "win32":
    MISHAPS["os.kill(os.getpid(), 9)"] = "crashed, with SIGKILL"
    MISHAPS["os.fork() and os._exit(5); time.sleep(999)"] = "exited, with status 5"


@pytest.mark.slow
@pytest.mark.parametrize(("mishap", "cause"), MISHAPS.items())
def test_a_program_that_misbehaves_is_named_with_the_cause(mishap, cause, tmp_path, monkeypatch):
    monkeypatch.setattr(isolation, "MOST_HEARTBEATS", 100)
    monkeypatch.setattr(process, "EXIT_SECONDS", 1)
    limit = 1 if "sleep" in mishap and "fork" not in mishap else None
    with pytest.raises(BotError, match=f"^Ann {cause}.* It sat in seat 0") as caught:
        evaluate({"Ann": write_program(tmp_path, mishap)}, matches=2, move_seconds=limit)
    assert caught.value.timed_out == ("took more" in str(caught.value))
    assert not any(map(is_alive, pids_in(tmp_path)))


@pytest.mark.parametrize(
    ("greeting", "cause"),
    [
        ({"protocol": 2}, 'not "protocol":1'),
        ({"fields": []}, 'lists no "fields"'),
        ({"fields": ["hand", "other_hands", {}]}, "other_hands.* There are phase, "),
        ({"events": -1}, "not for 0 to"),
        ({"error": "no model"}, "no model"),
    ],
)
def test_a_bad_greeting_is_named(greeting, cause, tmp_path):
    with pytest.raises(BotError, match=f"^Ann could not be made. .*{cause}"):
        evaluate({"Ann": write_program(tmp_path, **greeting)})
    assert not any(map(is_alive, pids_in(tmp_path)))


def test_a_command_that_does_not_start_or_load_is_named(monkeypatch):
    monkeypatch.setattr(isolation, "LOAD_SECONDS", 0.1)
    with pytest.raises(BotError, match=r"could not be made\. no-such-tool cannot be started"):
        evaluate("cmd:no-such-tool bot.js")
    silent = f'cmd:{PYTHON} -c "import time; time.sleep(999)"'
    (failure,) = evaluate(silent, matches=4, on_error="forfeit", move_seconds=0.1).failures
    assert (failure.reason, failure.count) == (
        "could not be made. It took more than 0.1 s to load.",
        4,
    )


@pytest.mark.slow
@pytest.mark.parametrize("mishap", ["os._exit(0)", "print('oops')", "reply = {'error': 'no'}"])
def test_a_forfeit_costs_only_the_matches_at_fault_whatever_the_executor(mishap, tmp_path):
    name = write_program(tmp_path, f"if any(each['debt'] == 4 for each in positions): {mishap}")
    options = {"rules": SHORT, "matches": 40, "on_error": "forfeit"}
    results = evaluate(name, save_matches=tmp_path / "matches", **options)
    lost = [record for record in load_records(tmp_path / "matches") if record.forfeits]
    assert 0 < len(lost) == results[0].forfeits < 10
    for record in lost:
        game, ((seat, _),) = record.game(), record.forfeits
        assert view(SHORT, game.observe(seat), game.action_mask(seat)).debt == 4
    with ThreadPoolExecutor(2) as executor:
        assert evaluate(name, executor=executor, **options) == results
    wait_for(lambda: not any(map(is_alive, pids_in(tmp_path))))


def test_a_program_that_keeps_dying_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setattr(matches, "STRIKES", 3)
    name = write_program(tmp_path, "os._exit(0)")
    died, rest = evaluate(name, matches=300, on_error="forfeit").failures
    assert (died.count, rest.count) == (3, 297) and "forfeits the rest" in rest.reason


@pytest.mark.slow
@pytest.mark.parametrize("beat", ["", "say('{\"working\":true}\\n')"])
def test_a_slow_program_has_its_time_for_each_choice_of_a_batch(beat, tmp_path, monkeypatch):
    monkeypatch.setattr(isolation, "BATCH_SECONDS", 0)
    slow = f"for _ in positions * (len(positions) > 7): time.sleep(0.2); {beat}"
    name = write_program(tmp_path, slow)
    with open_driver(factory_for(name), SHORT, 0, Isolation(1)) as driver:
        batch = Batch(SHORT, num_games=8, seed=0)
        assert len(driver.act(np.arange(8), 0, batch.observations, batch.action_masks)) == 8
    sizes = [len(request["positions"]) for request in heard(tmp_path) if "positions" in request]
    assert sizes == ([8] if beat else [8] + [1] * 8)


@pytest.mark.parametrize("on_error", ["raise", "forfeit"])
def test_a_hang_in_a_batch_costs_the_limit_once_unless_its_match_is_needed(
    on_error, tmp_path, monkeypatch
):
    waits, exchange = [], process.Process.exchange

    def hang(bot, request, seconds):
        if b'"act"' not in request:
            return exchange(bot, request, seconds)
        waits.append(seconds)
        raise TimeoutError

    monkeypatch.setattr(process.Process, "exchange", hang)
    monkeypatch.setattr(process, "EXIT_SECONDS", 0)
    monkeypatch.setattr(matches, "STRIKES", 1)
    options = {"matches": 40, "on_error": on_error}
    if on_error == "raise":
        with pytest.raises(BotError, match=r"took more than 70 s for \d+ choices at once\.$"):
            evaluate(write_program(tmp_path), **options)
        assert waits == [70, 10]
    else:
        failure = evaluate(write_program(tmp_path), **options).failures[0]
        assert failure.reason == "took more than 60 s for a choice."


@pytest.mark.slow
def test_a_subfolder_with_a_bot_cmd_starts_there(tmp_path):
    for student in "ann", "bob":
        write_program(tmp_path / student, f"pathlib.Path('{student} was here').touch()")
        text = f"\r\n{PYTHON} program.py\r\n\r\n"
        (tmp_path / student / "Bot.CMD").write_text(text, "utf-8-sig", newline="")
    table = tournament(tmp_path, ONE_ROUND, 4)
    assert {each.agent for each in table.ratings} == {"ann", "bob", "greedy"}
    assert all((tmp_path / name / f"{name} was here").exists() for name in ("ann", "bob"))
    assert evaluate(tmp_path / "ann" / "Bot.CMD", matches=2)[0].decisions


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [("", "utf-8", "one line"), ("a\nb", "utf-8", "one line"), ("node bot.js", "utf-16", "UTF-16")],
)
def test_a_bad_bot_cmd_is_refused(text, encoding, cause, tmp_path):
    (tmp_path / "bot.cmd").write_text(text, encoding)
    with pytest.raises(ValueError, match=cause):
        make_agent(tmp_path / "bot.cmd")


def test_no_shell_reads_a_command_and_its_files_are_hashed(tmp_path):
    command = Command.parse(r"""C:\bots\a.exe 'my bot' "$HOME;" * #1 --model=b""", tmp_path)
    assert command.words == (r"C:\bots\a.exe", "my bot", "$HOME;", "*", "#1", "--model=b")
    digests = {command.sha256()}
    for name, content in ("my bot", "1"), ("b", "1"), ("b", "2"):
        (tmp_path / name).write_text(content)
        digests.add(command.sha256())
    assert len(digests) == 4
    for text, cause in ("cmd: ", "must be followed"), ("cmd:node 'bot", "not closed"):
        with pytest.raises(ValueError, match=cause):
            make_agent(text)


def test_its_standard_error_reaches_the_user(tmp_path, capfd):
    evaluate(write_program(tmp_path, "print('hm', file=sys.stderr)"), rules=ONE_ROUND, matches=2)
    assert "hm" in capfd.readouterr().err


def test_no_wait_is_long_so_windows_hears_ctrl_c_and_a_pause_is_not_charged(tmp_path, monkeypatch):
    waits = []

    class Silent:
        def get(self, timeout):
            waits.append(timeout)
            raise queue.Empty

    bot = process.Process(Command.parse(write_program(tmp_path).removeprefix("cmd:")))
    monkeypatch.setattr(bot, "_lines", Silent())
    with pytest.raises(TimeoutError):
        bot.exchange(b"", 30)
    bot.kill()
    assert max(waits) <= 0.1 and sum(waits) == pytest.approx(30)


@posix
def test_work_that_defers_a_signal_does_not_wait_for_a_bot_that_hangs(tmp_path, monkeypatch):
    monkeypatch.setattr(process, "EXIT_SECONDS", 0.1)
    name = write_program(tmp_path, "os.kill(os.getppid(), 15); time.sleep(999)")
    driver, batch = open_driver(factory_for(name), SHORT, 0), Batch(num_games=1)
    with defer_signals(), pytest.raises(KeyboardInterrupt, match="was thinking"):
        driver.act(np.arange(1), 0, batch.observations, batch.action_masks)
    assert not any(map(is_alive, pids_in(tmp_path)))


@posix
@pytest.mark.slow
def test_killing_the_run_ends_a_bot_that_is_stuck_in_c_and_all_that_it_started(tmp_path):
    stuck = "os.fork(); (here / f'{os.getpid()}.pid').touch(); sum(range(10**15))"
    command = [sys.executable, "-m", "maumau_agents", "evaluate", write_program(tmp_path, stuck)]
    with subprocess.Popen(command, process_group=0) as run:
        try:
            wait_for(lambda: len(pids_in(tmp_path)) == 2)
        finally:
            os.killpg(run.pid, signal.SIGKILL)
    wait_for(lambda: not any(map(is_alive, pids_in(tmp_path))))


def test_a_bot_may_start_in_one_thread_and_play_in_another(tmp_path):
    with ThreadPoolExecutor(1) as thread:
        agent = thread.submit(make_agent, write_program(tmp_path)).result()
    batch = Batch(num_games=3)
    assert len(agent.act(batch.observations, batch.action_masks)) == 3


@pytest.mark.skipif(sys.platform != "linux", reason="needs a safe fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_users_fork_starts_a_process_of_its_own_and_leaves_ours(tmp_path):
    agent, batch = make_agent(write_program(tmp_path)), Batch(num_games=3)
    asked = batch.observations, batch.action_masks
    fork = multiprocessing.get_context("fork").Process(target=agent.act, args=asked)
    fork.start()
    fork.join()
    agent.act(*asked)
    assert fork.exitcode == 0 and len(pids_in(tmp_path)) == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "evaluate BOT --matches 2",
        "evaluate greedy --against BOT --matches 2",
        "tournament BOT random --matches 2 --on-error raise",
        "dataset BOT --matches 2 --out data",
        "review BOT --matches 2 --guide greedy",
        "review random --matches 2 --guide BOT",
        "exploit BOT --exact --preset tiny",
        "exploit BOT --steps 500 --games 8 --matches 2 --start-from champion-v1",
        "train --opponent BOT --out run --steps 500 --games 8",
        "train --opponent BOT --out run --steps 500 --games 8 --learner maskable_ppo",
    ],
)
def test_no_command_is_held_by_a_bot_that_hangs(command, tmp_path, monkeypatch, capsys):
    if "--steps" in command:
        pytest.importorskip("sb3_contrib")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(isolation, "BATCH_SECONDS", 0)
    bot = f"Ann={write_program(tmp_path, 'time.sleep(999)')}"
    words = [bot if word == "BOT" else word for word in command.split()]
    assert main([*words, "--move-seconds", "0.2"]) == 2
    assert "Ann took more than 0.2 s for a choice" in capsys.readouterr().err
    assert not any(map(is_alive, pids_in(tmp_path)))
