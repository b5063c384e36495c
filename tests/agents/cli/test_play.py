import io
import itertools
import os
import re
import sys
import zlib
from pathlib import Path

import pytest

from maumau_agents.analysis.review.guide import Guide
from maumau_agents.cli import main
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
)
from staged import STORED_RECORD

SEED = 987654321
CARD = r"\b(?:[789JQKA]|10)[CDHS]\b"
EVERY_MOVE = "".join(f"{action_name(action)}\n" for action in range(41))
COLOUR = r"\x1b\[[\d;?]*[a-z]"


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def play(capsys, monkeypatch):
    def play(words, typed="", status=0):
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        assert main(["play", *words.split()]) == status
        printed = capsys.readouterr()
        return printed.out + printed.err

    return play


@pytest.fixture
def terminal():
    """`maumau play` in a pseudo-terminal."""
    pexpect = pytest.importorskip("pexpect")
    words = f"-m maumau_agents play greedy random --seed {SEED} --save match.maumau".split()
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


def start_with(*hand, path="start.maumau", **rules):
    """A record in which the person moves first, with these cards, on the 10 of hearts."""
    mine, top = [parse_action(card) for card in hand], parse_action("10H")
    rest = [card for card in range(32) if card not in (*mine, top)]
    dealt = itertools.chain(*zip(mine, rest, strict=False))
    deck = [*dealt, top, *rest[len(mine) :]]
    return Record(Rules(hand_size=len(hand), **rules), SEED, dealer=1, deck=deck).save(path)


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
    assert "Scores: you {}, greedy {}, random {}".format(*game.scores) in printed
    assert re.search(r"38;5;160;48;5;231m\w+♥", printed), "Hearts are red on white."
    assert str(SEED) not in printed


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


def test_a_seeded_match_goes_as_it_was_released(play):
    play("greedy random champion-v1 --seed 7 --save pin", EVERY_MOVE * 30)
    moves = Record.load("pin").moves
    assert (len(moves), zlib.crc32(bytes(moves))) == (223, 294614712)


def test_what_is_shown_does_not_depend_on_hidden_cards(play):
    Path("bot.py").write_text("def play(view):\n    return max(view.legal_actions)")
    first = Record.load(start_with("7H", "8C", "KS"))
    deck = list(first.deck)
    for one, other in ((1, 31), (3, 30), (5, 29), (8, 28)):  # The other hand, and its draw.
        deck[one], deck[other] = deck[other], deck[one]
    Record(first.rules, SEED + 1, dealer=1, deck=deck).save("twin.maumau")
    shown = [
        play(f"bot.py:play --resume {name} --save out --overwrite", "d\np\ntable\nq\n")
        for name in ("start.maumau", "twin.maumau")
    ]
    assert shown[0] == shown[1]
    assert "bot.py:play drew 1 card" in shown[0]
    assert f"you drew {action_name(deck[7])}" in shown[0]


def test_an_illegal_move_is_explained(play):
    printed = play(f"--resume {start_with('7H', '8C')}", "8c\nas\nquit\n")
    assert "8C does not fit on 10H.\n" in printed
    assert "AS is not in the hand.\n" in printed


def test_the_hint_gives_each_moves_chance(play):
    game = Record.load(start_with("AH", "8H", "9S")).game()
    advice = Guide(None, game.rules, seed=0).advise(game.observe(0), game.action_mask(0))
    printed = play("random --resume start.maumau", "HINT\n")
    listed = re.findall(r"^  (\w+) +(\d+%)", printed, re.MULTILINE)
    assert listed == [(action_name(move), f"{each:.0%}") for move, each in advice.chances.items()]
    assert {move for move, _ in listed} == {"AH", "8H", "DRAW"}


def test_help_follows_the_rules_in_force(play):
    standard, prsi = play("greedy --players 3", "help\n"), play("greedy --preset prsi", "help\n")
    assert Rules(num_players=3).describe() in standard
    assert Rules.preset("prsi").describe() in prsi
    for words in ("reverses", "mau mau", "catch"):
        assert words in standard
        assert words not in prsi


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_can_be_played_to_its_end(play, preset):
    typed = "hint\n" + EVERY_MOVE * 200
    printed = play(f"greedy --preset {preset} --rule target_score=1 --seed 3 --save a", typed)
    assert "won the match!" in printed
    assert Record.load("a").rules == Rules.preset(preset, target_score=1)


def test_another_turn_is_not_told_as_a_skip(play):
    printed = play(
        f"greedy --resume {start_with('AH', '8H', '9C', '7C', again_rank='A')}", "ah\n8h\n"
    )
    assert "you played AH and had another turn" in printed
    assert "you played 8H; greedy missed a turn" in printed


def test_a_silent_person_is_caught(play):
    printed = play(f"greedy --resume {start_with('AH', '8C')}", "ah\np\n")
    assert re.search(f"you said nothing\n  greedy caught you, who took {CARD} {CARD}\n", printed)


def test_a_letter_means_what_fits_the_question(play):
    printed = play(f"greedy --resume {start_with('JC', '8C', '9C')}", "jack of clubs\nd\nd\n")
    assert re.search("you played JC.*you wished diamonds.*you drew", printed, re.DOTALL)


def test_enter_takes_the_only_move(play):
    assert "you drew" in play(f"--resume {start_with('7C', '8C')}", "\n")
    assert "you drew" not in play(f"--resume {start_with('7H', '8C')}", "\n")


def test_no_older_record_is_overwritten_unasked(play, monkeypatch):
    monkeypatch.setattr("time.strftime", lambda _: "now.maumau")
    play("--seed 1")
    play("--seed 2")
    assert {record.seed for record in load_records("runs/matches")} == {1, 2}
    assert "--overwrite" in play("--seed 3 --save runs/matches/now.maumau", status=2)
    assert Record.load("runs/matches/now.maumau").seed == 1
    play("--seed 3 --save runs/matches/now.maumau --overwrite")
    assert Record.load("runs/matches/now.maumau").seed == 3


def test_a_match_that_cannot_be_saved_is_printed(play):
    Path("file").touch()
    assert "maumau record 1\nnum_players: 2\nseed: 5\n" in play("--seed 5 --save file/a", status=2)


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


def test_an_agent_with_memory_hears_every_move_of_a_resumed_match(play):
    Path("bot.py").write_text(LISTENER)
    Record(None, 0, [DRAW, PASS], dealer=1).save("start.maumau")
    heard = re.findall(r"heard (.*)", play("bot.py:Listener --resume start.maumau"))
    assert heard == [f"0 1 {DRAW}", f"1 1 {PASS}", f"2 0 {DRAW}", f"3 0 {PASS}"]


@pytest.mark.parametrize(
    ("answer", "message"),
    [("1 / 0", "failed. ZeroDivisionError"), ("40", "broke the rules: CATCH has no place")],
)
def test_a_broken_bot_is_named_and_the_match_is_saved(play, answer, message):
    Path("bot.py").write_text(f"def play(view):\n    return {answer}")
    words = f"bot.py:play --resume {start_with('7H', '8C', '9C')} --save out"
    assert f"bot.py:play {message}" in play(words, "7h\n", status=2)
    assert Record.load("out").moves == (parse_action("7H"),)


def test_a_bot_that_cannot_begin_its_memory_is_named(play):
    methods = "__init__(*_): ...", "act(*_): ...", "initial_state(*_): raise KeyError"
    Path("bot.py").write_text("class Bot:" + "".join(f"\n    def {each}" for each in methods))
    assert "bot.py failed. KeyError" in play("bot.py", status=2)


def test_a_bot_that_moves_house_and_takes_the_terminal_leaves_the_match_untouched(play):
    Path("home").mkdir()
    meddle = "os.chdir(os.path.dirname(__file__)); sys.stdout = io.StringIO()"
    bot = f"import io, os, sys\n{meddle}\ndef bot(view): {meddle}; return max(view.legal_actions)"
    Path("home/bot.py").write_text(bot)
    shown = play(f"home/bot.py --resume {start_with('7H', '8C', '9C')} --save out", "7h\n")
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
        ("--port 8000", "go with --browser"),
        ("--browser --port 70000", "from 0 to 65535"),
        ("gredy --browser", "Did you mean greedy?"),
        ("--browser --resume foreign.maumau", "Name the opponents again"),
        ("--resume foreign.maumau", "Name the opponents again"),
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
    assert "told of (1, 6) True" in play(f"reader.py --seed {SEED}", EVERY_MOVE + "quit\n")
