import re
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from maumau_agents.cli import main
from maumau_env import DRAW, Record, Renderer, Rules, save_records
from staged import STORED_RECORD, stored_record


@pytest.fixture
def replay(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def replay(*words, record=STORED_RECORD, status=0):
        assert main(["replay", str(record), *words]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return replay


def moves_shown(printed):
    return [int(number) for number in re.findall(r"^(?:> )*Move (\d+) of", printed, re.MULTILINE)]


def test_every_move_is_printed_with_its_table(replay):
    printed = replay()
    assert moves_shown(printed) == list(range(120))
    assert printed.count("Top card") == 120
    for line in (
        "Move 1 of 119: Zoë #1 drew 8C",
        "Move 3 of 119: greedy played 9S; play changed direction",
        "bots/v2.py:play called Mau Mau!",
        "greedy went out and scored 60",
        "Scores after round 3: greedy 60, bots/v2.py:play 172, Zoë #1 60",
        "bots/v2.py:play won the match!",
    ):
        assert line in printed


def test_a_seat_sees_only_its_own_cards(replay):
    printed = replay("--seat", "0", "--round", "1")
    assert "Zoë #1 drew 1 card" in printed
    assert not re.search(r"^. (Zoë #1|bots/v2.py:play) +\d+ points  \w", printed, re.MULTILINE)
    assert re.search(r"^. greedy +\d+ points  \w", printed, re.MULTILINE)


def test_a_match_and_a_round_are_chosen(replay):
    path = save_records([Record(None, 0), stored_record()], "two.maumau")
    assert moves_shown(replay(record=path)) == [0]
    assert moves_shown(replay("--match", "1", "--round", "2", record=path)) == list(range(47, 80))


@pytest.fixture
def season(tmp_path):
    whole, players = stored_record(), ("ann", "bob", "cy")
    records = [
        replace(whole, players=players, moves=whole.moves[:3]),
        replace(whole, players=players),
        replace(whole, players=players, moves=whole.moves[:5], forfeits={1: "hung\x1b[2J"}),
        replace(whole, players=("ann", "cy", "cy")),
        replace(whole, players=players, moves=(), forfeits={0: "could not be made."}),
    ]
    return save_records(records, tmp_path / "season.maumau")


@pytest.mark.parametrize(
    ("words", "lengths"),
    [
        ("--lost-by ann", [119, 5, 119, 0]),
        ("--lost-by bob", [5]),
        ("--lost-by cy", [119, 0]),
        ("--forfeited-by ann", [0]),
        ("--forfeited-by bob --lost-by ann", [5]),
    ],
)
def test_matches_are_picked_by_who_lost_or_forfeited(replay, season, words, lengths):
    assert len(replay("--list", *words.split(), record=season).splitlines()) == len(lengths)
    for index, length in enumerate(lengths):
        printed = replay(*words.split(), "--match", str(index), record=season)
        assert moves_shown(printed)[-1] == length
    beyond = replay(*words.split(), "--match", "9", record=season, status=2)
    assert f"from 0 to {len(lengths) - 1}, not to 9" in beyond


def test_a_forfeit_is_told_at_the_end_and_in_the_list(replay, season):
    printed = replay("--match", "2", record=season)
    assert printed.index("bob forfeited: hung\\x1b[2J\ncy won") > printed.index("Move 5 of 5")
    assert replay("--list", record=season).splitlines()[:3] == [
        "0: ann 0, bob 0, cy 0; unfinished",
        "1: ann 60, bob 172, cy 60; won by bob",
        "2: ann 0, bob 0, cy 0; won by cy; bob forfeited: hung\\x1b[2J",
    ]


def test_a_pick_that_finds_nothing_says_why(replay, season):
    assert "These do: ann, bob, cy." in replay("--lost-by", "Bob", record=season, status=2)
    assert "was forfeited by cy." in replay("--forfeited-by", "cy", record=season, status=2)


def test_keys_move_through_the_match(replay, monkeypatch):
    keys = iter(["", "", "B", "b", "b", "what?", "r", "r", "30", "999", "5", "e", ""])
    monkeypatch.setattr("builtins.input", lambda prompt: next(keys))
    for stream in (sys.stdin, sys.stdout):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "dumb")
    assert moves_shown(replay()) == [0, 1, 2, 1, 0, 0, 47, 79, 30, 119, 5, 119]


@pytest.mark.slow
def test_the_gif_has_a_frame_for_each_move(replay):
    record = stored_record()
    path = Record(record.rules, record.seed, record.moves[:5], 1, record.deck).save("five.maumau")
    for _ in range(2):  # Its own is replaced.
        assert "6 frames" in replay("--gif", "new/five.gif", "--seconds", "0.5", record=path)
    with Image.open("new/five.gif") as animation:
        assert (animation.n_frames, animation.info["duration"]) == (6, 500)
        animation.seek(5)
        shown = np.asarray(animation.convert("RGB"), int)
    errors = [np.abs(shown - Renderer("rgb_array").render(record.game(n))).mean() for n in range(7)]
    assert np.argmin(errors) == 5


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--match 1", "go from 0 to 0, not to 1"),
        ("--round 4", "--round must be from 1 to 3"),
        ("--seat 3", "go from 0 to 2, not to 3"),
        ("--gif match.maumau", "ends in .gif"),
        ("--gif a.gif --seconds nan", "--seconds must be from"),
        ("--gif a.gif", "a GIF has at most 100"),
    ],
)
def test_a_mistake_is_one_line(replay, monkeypatch, tmp_path, words, message):
    monkeypatch.setattr("maumau_agents.table.replay.MAX_FRAMES", 100)
    (line,) = replay(*words.split(), status=2).splitlines()
    assert message in line
    assert not list(tmp_path.iterdir())


def test_a_gif_replaces_neither_its_record_nor_another_picture(replay):
    record, photo = Record(None, 0).save("match.gif"), Path("photo.gif")
    Image.new("P", (2, 2)).save(photo)
    before = photo.read_bytes()
    assert "is an input" in replay("--gif", "match.gif", record=record, status=2)
    assert "not written over" in replay("--gif", "photo.gif", record=record, status=2)
    assert (Record.load(record), photo.read_bytes()) == (Record(None, 0), before)


def test_a_round_that_is_dealt_again_is_a_round(replay):
    rules = Rules(target_score=1, max_round_turns=1, max_redeals=1, play_drawn=False)
    path = Record(rules, 0, [DRAW, DRAW]).save("blocked.maumau")
    assert "nobody scores and the cards are dealt again" in replay("--round", "1", record=path)
    assert "With the fewest points in hand" in replay("--round", "2", record=path)


def test_names_stay_text(replay):
    path = Record(None, 0, [DRAW], dealer=1, players=2 * ["[red]\x1b[2J:cat:"]).save("odd.maumau")
    assert r"[red]\x1b[2J:cat: 0 drew" in replay(record=path)
