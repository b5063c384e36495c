import io
import itertools
import os
import re
import sys
import zlib
from dataclasses import replace
from pathlib import Path

import pytest

from maumau_agents.analysis.review.guide import Advice, Guide
from maumau_agents.cli import main
from maumau_agents.players.baselines.registry import builtin_network, full_name
from maumau_env import (
    DRAW,
    PASS,
    PRESETS,
    Game,
    Record,
    Rules,
    action_name,
    load_records,
    parse_action,
    write_atomically,
)
from staged import STORED_RECORD
from tables import MOODY_BOT, RELEASED_MATCH, SEED, staged

CARD = r"\b(?:[789JQKA]|10)[CDHS]\b"
EVERY_MOVE = "".join(f"{action_name(action)}\n" for action in range(41))
COLOUR = r"\x1b\[[\d;?]*[a-z]"


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def play(capfd, monkeypatch):
    def play(words, typed="", status=0):
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        assert main(["play", *words.split()]) == status
        printed = capfd.readouterr()
        return printed.out + printed.err

    return play


@pytest.fixture
def terminal():
    """`maumau play` in a pseudo-terminal."""
    pexpect = pytest.importorskip("pexpect")
    words = f"-m maumau_agents play greedy random --seed {SEED} --save match.maumau".split()
    words += ["--rule", "target_score=60"]
    env = {name: value for name, value in os.environ.items() if "COLOR" not in name}
    env |= {"TERM": "xterm-256color", "PYTHONUTF8": "1"}
    child = pexpect.spawn(sys.executable, words, env=env, encoding="utf-8", timeout=300)
    child.delaybeforesend, child.logfile_read = None, io.StringIO()
    yield child
    child.close(force=True)


def choices(terminal):
    """The moves that the next prompt offers, or `None` once the match has been saved."""
    if terminal.expect([r"\n(\x1b\[\?\d+h)?> ", "Saved"]):
        return None
    question = re.sub(COLOUR, "", terminal.before).splitlines()[-1]
    return re.split(", | or ", question.partition(": ")[2])


def leave(terminal):
    terminal.read()
    terminal.close()
    assert "Traceback" not in terminal.logfile_read.getvalue()
    return terminal.exitstatus


@pytest.mark.slow
def test_a_whole_match_with_typing_mistakes(terminal):
    mistakes = itertools.cycle(["7x", "drwa", "[/b]", "wish", "catch me", "hint", "help", "ü"])
    spellings = itertools.cycle([str.lower, str.upper, str.title, " {} ".format])
    meant = []
    while offered := choices(terminal):
        terminal.sendline(next(mistakes))
        assert choices(terminal) == offered
        terminal.sendline("MAU" if "CATCH" in offered else "CATCH")  # A move, but not a legal one.
        assert choices(terminal) == offered
        move = offered[-1] if "MAU" in offered else offered[0]
        meant.append(parse_action(f"WISH_{move[0]}" if move.islower() else move))
        terminal.sendline(next(spellings)(move))
    assert leave(terminal) == 0

    record = Record.load("match.maumau")
    game, chosen = record.game(0), []
    for action in record.moves:
        if game.current_player == 0 and game.legal_actions() != [PASS]:
            chosen.append(action)
        game.step(action)
    assert game.is_over
    assert chosen == meant
    printed = terminal.logfile_read.getvalue()
    assert ": you {}, greedy {}, random {}".format(*game.scores) in printed
    assert re.search(r"38;5;160;48;5;231m\w+♥", printed), "Hearts are red on white."
    assert str(SEED) not in printed


@pytest.mark.slow
@pytest.mark.parametrize(("key", "status"), [("d", 0), ("c", 130), (None, None)])
def test_end_of_input_ctrl_c_and_a_closed_terminal_save_the_match(terminal, key, status):
    choices(terminal)
    terminal.sendline("draw")
    choices(terminal)
    if key:
        terminal.sendcontrol(key)
        assert leave(terminal) == status
    else:
        terminal.ptyproc.fileobj.close()
        os.waitpid(terminal.pid, 0)
        terminal.ptyproc.terminated = True
    record = Record.load("match.maumau")
    assert DRAW in record.moves
    assert record.game().current_player == 0


@pytest.mark.slow
def test_a_seeded_match_goes_as_it_was_released(play):
    play("greedy random champion-v1 --preset timed --seed 7 --save pin", EVERY_MOVE * 30)
    moves = Record.load("pin").moves
    assert (len(moves), zlib.crc32(bytes(moves))) == (223, 294614712)


def test_what_is_shown_does_not_depend_on_hidden_cards(play):
    Path("bot.py").write_text("def play(view):\n    return max(view.legal_actions)")
    first = Record.load(staged("7H 8C KS"))
    deck = list(first.deck)
    for one, other in ((1, 31), (3, 30), (5, 29), (8, 28)):  # The other hand, and its draw.
        deck[one], deck[other] = deck[other], deck[one]
    Record(first.rules, SEED + 1, dealer=1, deck=deck).save("twin.maumau")
    shown = [
        play(f"bot.py:play --in-process --resume {name} --save out --overwrite", "d\np\ntable\nq\n")
        for name in ("start", "twin.maumau")
    ]
    assert shown[0] == shown[1]
    assert "bot.py:play drew 1 card" in shown[0]
    assert f"you drew {action_name(deck[7])}" in shown[0]


def test_an_illegal_move_is_explained(play):
    printed = play(f"--resume {staged('7H 8C')}", "8c\nas\nquit\n")
    assert "8C does not fit on 10H.\n" in printed
    assert "AS is not in the hand.\n" in printed


def test_the_hint_gives_each_moves_chance(play):
    game = Record.load(staged("AH 8H 9S")).game()
    advice = Guide(None, game.rules, seed=0).advise(game.observe(0), game.action_mask(0))
    printed = play("random --resume start", "HINT\n")
    listed = re.findall(r"^  (\w+) +(\d+%)", printed, re.MULTILINE)
    assert listed == [(action_name(move), f"{p:.0%}") for move, p in advice.chances.items()]
    assert {move for move, _ in listed} == {"AH", "8H", "DRAW"}


def test_a_hint_calls_no_chance_certain_that_is_not(play, monkeypatch):
    chances = dict(zip(map(parse_action, ["AH", "8H", "DRAW"]), [1, 0.998, 0.002], strict=True))
    monkeypatch.setattr(Advice, "chances", property(lambda _: chances))
    printed = play(f"random --resume {staged('AH 8H 9S')}", "hint\n")
    assert re.findall(r"\S+%", printed) == ["100%", ">99%", "<1%"]


def test_help_follows_the_rules_in_force(play):
    standard, prsi = play("greedy --players 3", "help\n"), play("greedy --preset prsi", "help\n")
    assert Rules(num_players=3).describe() in standard
    assert Rules.preset("prsi").describe() in prsi
    for words in ("reverses", "mau mau", "catch"):
        assert words in standard
        assert words not in prsi


@pytest.mark.slow
@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_can_be_played_to_its_end(play, preset):
    typed = "hint\n" + EVERY_MOVE * 200
    printed = play(f"greedy --preset {preset} --rule target_score=1 --seed 3 --save a", typed)
    assert "won the match!" in printed
    assert Record.load("a").rules == Rules.preset(preset, target_score=1)


def test_another_turn_is_not_told_as_a_skip(play):
    printed = play(f"greedy --resume {staged('AH 8H 9C 7C', again_rank='A')}", "ah\n8h\n")
    assert "you played AH; you had another turn" in printed
    assert "you played 8H; greedy missed a turn" in printed


def test_a_silent_person_is_caught(play):
    printed = play(f"greedy --resume {staged('AH 8C')}", "ah\np\n")
    assert re.search(f"greedy caught you not calling Mau; you took {CARD} {CARD}\n", printed)


def test_a_letter_means_what_fits_the_question(play):
    printed = play(f"greedy --resume {staged('JC 8C 9C')}", "jack of clubs\nd\nd\n")
    assert re.search("you played JC.*you wished diamonds.*you drew", printed, re.DOTALL)


def test_enter_takes_the_only_move(play):
    assert "you drew" in play(f"--resume {staged('7C 8C')}", "\n")
    assert "you drew" not in play(f"--resume {staged('7H 8C')}", "\n")


def test_no_older_record_is_overwritten_unasked(play, monkeypatch):
    monkeypatch.setattr("time.strftime", lambda _: "now")
    play("--seed 1")
    play("--seed 2")
    assert {record.seed for record in load_records("runs/matches")} == {1, 2}
    assert "--overwrite" in play("--seed 3 --save runs/matches/now.maumau", status=2)
    assert Record.load("runs/matches/now.maumau").seed == 1
    play("--seed 3 --save runs/matches/now.maumau --overwrite")
    assert Record.load("runs/matches/now.maumau").seed == 3


def test_save_replaces_only_a_record(play):
    Path("bot.py").write_text(MOODY_BOT)
    assert "not written over" in play("bot.py --save bot.py --overwrite", status=2)
    assert Path("bot.py").read_text() == MOODY_BOT


def test_a_command_that_fails_to_start_replaces_nothing(play):
    Path("bot.py").write_text("import no_such_module")
    before = staged("7H 8C").read_bytes()
    assert "no_such_module" in play("bot.py --in-process --save start --overwrite", status=2)
    assert Path("start").read_bytes() == before


def test_a_match_that_cannot_be_saved_goes_on_and_is_printed(play):
    Path("runs").touch()
    printed = play(f"greedy --resume {staged('7H 8C 9C', 'AS KS QS')}", "7h\n", status=2)
    assert printed.count("The match could not be saved") == 1
    assert "\nmoves:\n7H DRAW\n" in printed


def test_each_move_is_on_disk_before_the_next_is_asked_for(play, monkeypatch):
    typed, on_disk = iter(["7h", "quit"]), []

    def ask(prompt):
        on_disk.append(Path("out").exists() and len(Record.load("out").moves))
        return next(typed)

    monkeypatch.setattr("builtins.input", ask)
    play(f"greedy --resume {staged('7H 8C 9C', 'AS KS QS')} --save out")
    assert on_disk[1] == 2


def test_a_match_of_the_usual_folder_goes_on_in_its_file_and_under_its_ruling(play):
    old, path = Record.load(RELEASED_MATCH), Path("runs/matches/old.maumau")
    write_atomically(path, RELEASED_MATCH.read_bytes())
    assert "Endgame" not in play(f"--resume {path}", EVERY_MOVE)
    (new,) = load_records("runs")
    assert new.rules == Rules.preset("timed", num_players=3)
    assert new.players == ("you", "champion", "champion-v1")
    assert new.moves[: len(old.moves)] == old.moves != new.moves


def test_the_table_shows_how_near_the_endgame_is(play):
    assert "Endgame once the stock runs out 3 more times" in play("greedy")


def test_a_run_is_played_under_its_own_rules(play):
    rules = Rules.preset("prsi", num_players=3)
    network = builtin_network("champion", rules)
    write_atomically("run/agent.safetensors", replace(network, rules=rules).to_bytes())
    play("run --save own")
    play("run --preset german --players 2 --save typed")
    assert (Record.load("own").rules, Record.load("typed").rules) == (rules, Rules.preset("german"))


def test_a_folder_cannot_stand_in_for_a_built_in_opponent(play):
    network = builtin_network("champion", Rules())
    write_atomically("champion/agent.safetensors", network.to_bytes())
    assert "./champion" in play("champion", status=2)
    play("--save default")
    assert Record.load("default").players == ("you", full_name("champion", Rules()))
    assert "would name two agents" in play("greedy=./champion", status=2)


@pytest.mark.slow
def test_a_bot_that_hangs_is_named_and_the_match_is_saved(play):
    Path("bot.py").write_text(MOODY_BOT)
    Path("mood").write_text("hang")
    words = f"bot.py --resume {staged('7H 8C 9C')} --save out --move-seconds 0.5"
    assert re.search(r"Saved.*maumau play: bot\.py .*0\.5 s", play(words, "7h\n", 2), re.DOTALL)
    assert Record.load("out").moves == (parse_action("7H"),)


def test_a_resumed_match_goes_on(play):
    play("random --players 4 --rule nine_reverses=no --seed 1 --save a", "draw\n")
    play("--resume a --save b", "pass\ndraw\n")
    before, after = Record.load("a"), Record.load("b")
    assert after.rules == Rules(num_players=4, nine_reverses=False)
    assert after.players == ("you", "random", "random", "random")
    assert after.moves[: len(before.moves)] == before.moves != after.moves


LISTENER = """
class Listener:
    def __init__(self, rules, seed): pass
    def initial_state(self, rows): return [0] * rows
    def act(self, observations, masks, state): return 40 - masks[:, ::-1].argmax(axis=1), state
    def watch(self, seats, actions, state):
        print("heard", *state, *seats, *actions)
        return [state[0] + 1]
"""


@pytest.mark.slow
def test_an_agent_with_memory_hears_every_move_of_a_resumed_match(play):
    Path("bot.py").write_text(LISTENER)
    Record(None, 0, [DRAW, PASS], dealer=1).save("start")
    heard = re.findall(r"heard (.*)", play("bot.py:Listener --resume start"))
    assert heard == [f"0 1 {DRAW}", f"1 1 {PASS}", f"2 0 {DRAW}", f"3 0 {PASS}"]


@pytest.mark.parametrize(
    ("answer", "message"),
    [("1 / 0", "failed. ZeroDivisionError"), ("40", "chose an illegal action")],
)
def test_a_broken_bot_is_named_and_the_match_is_saved(play, answer, message):
    Path("bot.py").write_text(f"def play(view):\n    return {answer}")
    words = f"bot.py:play --in-process --resume {staged('7H 8C 9C')} --save out"
    assert f"bot.py:play {message}" in play(words, "7h\n", status=2)
    assert Record.load("out").moves == (parse_action("7H"),)


def test_a_bot_that_cannot_begin_its_memory_is_named(play):
    methods = "__init__(*_): ...", "act(*_): ...", "initial_state(*_): raise KeyError"
    Path("bot.py").write_text("class Bot:" + "".join(f"\n    def {method}" for method in methods))
    assert "bot.py failed. KeyError" in play("bot.py --in-process", status=2)


@pytest.mark.slow
def test_a_bot_that_moves_house_and_takes_the_terminal_leaves_the_match_untouched(play):
    Path("home").mkdir()
    meddle = "os.chdir(os.path.dirname(__file__)); sys.stdout = io.StringIO()"
    bot = f"import io, os, sys\n{meddle}\ndef bot(view): {meddle}; return max(view.legal_actions)"
    Path("home/bot.py").write_text(bot)
    shown = play(f"home/bot.py --resume {staged('7H 8C 9C')} --save out", "7h\n")
    assert "home/bot.py drew 2 cards" in shown and len(Record.load("out").moves) > 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("gredy", "Did you mean greedy?"),
        ("greedy greedy greedy greedy", "room for 3 opponents"),
        ("greedy random --players 4", "2 opponents do not fit a match of 4"),
        ("--seed -1", "seed must be from 0"),
        ("--save .", "is a folder"),
        ("--resume over.maumau", "is over"),
        ("--resume foreign.maumau --seed 1", "takes the rules and the seed from the record"),
        ("--resume foreign.maumau --preset prsi", "takes the rules and the seed from the record"),
        ("--browser --overwrite", "keeps every match"),
        ("--port 8000", "go with --browser"),
        ("--browser --port 70000", "from 0 to 65535"),
        ("gredy --browser", "Did you mean greedy?"),
        ("--browser --resume foreign.maumau", "To play against bot.py:play, name it"),
        ("--resume foreign.maumau", "To play against bot.py:play, name it"),
    ],
)
def test_a_mistake_is_one_line(play, words, message):
    Path("over.maumau").write_bytes(STORED_RECORD.read_bytes())
    Record.from_game(Game(), ["you", "bot.py:play"]).save("foreign.maumau")
    (line,) = play(words, status=2).splitlines()
    assert message in line
    assert not Path("runs").exists()


def test_an_opponent_is_given_the_history_that_it_asks_for(play):
    Path("reader.py").write_text(
        "class Reader:\n"
        "    history = 6\n"
        "    def __init__(self, rules, seed): pass\n"
        "    def act(self, observations, action_masks, histories):\n"
        "        print('told of', histories.shape, histories.any())\n"
        "        return action_masks.argmax(axis=1)\n"
    )
    assert "told of (1, 6) True" in play(
        f"reader.py --in-process --seed {SEED}", EVERY_MOVE + "quit\n"
    )
