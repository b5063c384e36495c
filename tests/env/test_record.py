import copy
import dataclasses
import itertools
import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from maumau_env import (
    CATCH,
    DRAW,
    PRESETS,
    Batch,
    Game,
    IllegalAction,
    Record,
    Rules,
    iter_records,
    load_records,
    records_to_arrays,
    save_records,
)
from maumau_env.record import arrays, text
from maumau_env.rules import TIMED
from staged import STORED_RECORD, STORED_SCORES, played, stored_record

TEXT = STORED_RECORD.read_text("utf-8")
HEAD, MOVES = TEXT.split("moves:\n")


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "match.maumau"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return Record.load(path)

    return load


def test_the_stored_record_of_version_1_replays_under_its_own_ruling():
    record = stored_record()
    assert record.game().scores == STORED_SCORES
    assert record.players == ("greedy", "bots/v2.py:play", "Zoë #1")
    assert record.rules == Rules.preset(
        "timed", num_players=3, target_score=100, jack_finish_doubles=True
    )
    assert str(record) == TEXT.replace("record 1\n", "record 3\npreset: timed\n")


def test_the_stored_record_of_version_3_is_read_and_written_as_it_was():
    path = STORED_RECORD.with_name("record-v3.maumau")
    record = Record.load(path)
    results = {record.game(moves).last_round for moves in range(len(record.moves) + 1)} - {None}
    assert any(result.winner is None for result in results)
    assert any(result.endgame and not result.blocked for result in results)
    assert str(record) == path.read_text("utf-8")


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("line", "turns"),
    [("", 200), ("preset: german", 200), ("preset: tiny", 4), ("max_round_turns: 400", 400)],
)
def test_an_old_record_has_no_endgame_and_no_redeals(load, version, line, turns):
    rules = load(f"maumau record {version}\n{line}\nseed: 1\nmoves:").rules
    assert (rules.free_stocks, rules.max_redeals, rules.max_round_turns) == (None, 0, turns)


def test_another_encoding_is_named(load):
    with pytest.raises(ValueError, match=r"match\.maumau is not UTF-8"):
        load(TEXT.encode("cp1252"))


@pytest.mark.parametrize("players", [2, 3, 4])
@pytest.mark.parametrize("start", [{}, {"dealer": 1, "deck": range(31, -1, -1)}])
def test_a_saved_match_replays_to_the_same_scores(tmp_path, players, start):
    game = played(Rules(num_players=players, jack_on_jack=False, hand_size=4), players, **start)
    record = Record.from_game(game)
    loaded = Record.load(record.save(tmp_path / "new" / "match.maumau"))
    assert loaded == record
    assert (loaded.game().scores, loaded.game().hands) == (game.scores, game.hands)


SPELLINGS = {
    "crlf": TEXT.replace("\n", "\r\n"),
    "cr": TEXT.replace("\n", "\r"),
    "bom": "\ufeff" + TEXT,
    "utf-16": TEXT.encode("utf-16"),
    "blank lines": "\n \n" + TEXT.replace("\n", "\n\n"),
    "indented": TEXT.replace("\n", " \n\t"),
    "no last newline": TEXT.rstrip(),
    "lower-case moves": f"{HEAD}moves:\n{MOVES.lower()}",
    "capitals": TEXT.replace("maumau record", "MauMau Record").replace("seed", "SEED"),
    "spaces for underscores": f"{HEAD}moves:\n{MOVES.replace('_', ' ')}",
    "hyphens for underscores": TEXT.replace("_", "-"),
    "moves in words": TEXT.replace("7C DRAW", "seven of clubs, draw").replace("MAU ", "Mau! "),
    "commas": f"{HEAD}moves: {MOVES.replace(' ', ', ')}",
    "comments": "# mine\n" + TEXT.replace("\n", " # note\n"),
    "rules last": TEXT.replace("num_players: 3\n", "").replace("moves:", "num_players: 3\nmoves:"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(load, spelling):
    assert load(SPELLINGS[spelling]) == stored_record()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("record 1", "record 4", "line 1: This record has version 4"),
        ("maumau record 1\n", "", "line 1: A record begins with"),
        ("num_players: 3", "num_players: 5", "line 2: num_players must be from 2 to 4"),
        ("target_score: 100", "target_score: 1,000", "line 3: target_score must be a whole"),
        ("target_score", "target", "line 3: 'target: 100' is not 'key: value'"),
        ("true", "maybe", "line 4: jack_finish_doubles must be true or false"),
        ("jack_finish_doubles: true", "preset: uno", "line 4: 'uno' is no preset"),
        ("target_score: 100", "wild_rank: 8", "line 3: wild_rank and skip_rank both"),
        ("dealer: 1", "forfeit_3: slow", "line 6: A match of 3 players has no forfeit_3"),
        ("615", "616", "line 5: seed must be from 0"),
        ("seed: ", "# ", "line 11: A line such as 'seed: 7'"),
        ("dealer: 1", "dealer: 3", "line 6: dealer must be from 0 to 2"),
        ("dealer: 1", "seed: 1", "line 6: seed was already given in line 5"),
        ("deck: 10S", "deck: KH", "line 7: deck must list each .* lacks 10S"),
        ("deck: 10S", "deck: draw", "line 7: deck must list cards, and DRAW is none"),
        ("player_0", "player_3", "line 8: A match of 3 players has no player_3"),
        ('#1"', "#1", "line 10: A name in quotes"),
        ("WISH_S JD", "WISH_S 6D", "line 13: '6D' is no action"),
        ("WISH_S JD", "WISH_S CATCH", "line 13: Move 18: CATCH has no place in a turn"),
        ("60, 172, 60\n", "\nDRAW", "line 23: Move 120: The match is over"),
        ("moves:\n" + MOVES, "", "line 10: The record ends before its 'moves:' line"),
        (TEXT, "", "line 1: The file holds no record"),
    ],
    ids=lambda value: value[:16],
)
def test_a_mistake_is_reported_with_its_line(load, old, new, message):
    with pytest.raises(ValueError, match=f"match.maumau, {message}"):
        load(TEXT.replace(old, new, 1))


@settings(max_examples=60, deadline=None)
@given(st.lists(st.text(st.characters()), min_size=2, max_size=2))
def test_any_name_comes_back_as_it_was(tmp_path_factory, names):
    path = tmp_path_factory.getbasetemp() / "names.maumau"
    assert Record.load(Record(None, 0, players=names).save(path)).players == tuple(names)


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ('"Ace" Anna', '"Ace" Anna'),
        ('"Ace #1" Anna  # the best', '"Ace #1" Anna'),
        ('"Ace", "Anna"', '"Ace", "Anna"'),
        ('"Ace"# the best', "Ace"),
        ('Anna "Ace"', 'Anna "Ace"'),
        ("C#bot # the best", "C#bot"),
        ("bot.py:Class", "bot.py:Class"),
    ],
)
def test_a_typed_name_is_not_cut_short(load, typed, name):
    assert load(TEXT.replace("greedy", typed)).players[0] == name


def test_the_stored_record_of_version_2_replays_under_its_own_ruling():
    path = STORED_RECORD.with_name("record-v2.maumau")
    record = Record.load(path)
    assert record.rules == Rules.preset(
        "prsi", num_players=3, again_rank="K", seven_draws=3, **TIMED
    )
    assert record.forfeits == ((2, "failed. ZeroDivisionError: division by zero."),)
    assert (len(record.moves), record.winner) == (12, 0)


OTHER_TABLES = [
    *PRESETS.values(),
    Rules(wild_rank=None, skip_rank="J", card_points=range(1, 9), target_score=20),
    Rules.preset("small", num_players=3, skip_rank=None, ranks=["A", "7", "10", "K"]),
]


@pytest.mark.parametrize("rules", OTHER_TABLES)
def test_a_match_at_any_table_comes_back(load, rules):
    record = Record.from_game(played(rules, deck=rules.cards[::-1]))
    assert load(str(record)) == record
    assert record.winner == record.game().winner
    assert str(record).startswith("maumau record 3\n")


def test_fields_go_on_top_of_a_preset_in_any_order(load):
    lines = "Skip Rank: queen\nranks: 7, Q, A, k\nPreset: Prsi # Czech\nwild_rank: None\nseed: 1"
    expected = Rules.preset("prsi", skip_rank="Q", wild_rank=None, ranks=("7", "Q", "K", "A"))
    assert load(f"maumau record 3\n{lines}\nmoves:").rules == expected


@pytest.mark.parametrize(
    ("moves", "forfeits", "winner"),
    [
        (0, {}, None),
        (0, {0: "x"}, 1),
        (0, {2: "x"}, 0),
        (0, {1: "", 0: 'said "no" # twice\n'}, 2),
        (50, {1: "x"}, 0),
        (50, {0: "x"}, 1),
        (80, {1: "x"}, 2),
        (119, {}, 1),
        (119, {1: "x"}, 2),
    ],
)
def test_a_forfeit_is_saved_and_decides_the_match(load, moves, forfeits, winner):
    whole = stored_record()
    record = load(str(dataclasses.replace(whole, moves=whole.moves[:moves], forfeits=forfeits)))
    assert (dict(record.forfeits), record.winner) == (forfeits, winner)
    assert list(record.scores) == record.game().scores


def test_a_game_whose_history_does_not_lead_to_it_is_refused():
    batch = Batch(seeds=[5])
    assert Record.from_game(batch.game(0)) == Record(None, 5)
    batch.step([DRAW])
    cut_off = batch.game(0)
    imagined = Game.from_observation(None, Game(seed=5, dealer=1).observe(0), 5)
    continued = cut_off.copy()
    continued.step(continued.legal_actions()[-1])
    for game in (cut_off, imagined, continued):
        with pytest.raises(ValueError, match="history does not lead to its position"):
            Record.from_game(game)


def test_a_record_is_a_frozen_value():
    record = stored_record()
    assert {record, pickle.loads(pickle.dumps(record)), copy.deepcopy(record)} == {record}
    assert dataclasses.replace(record, moves=np.array(record.moves[:9])).moves == record.moves[:9]
    assert record.game(9).history == list(record.moves[:9])
    with pytest.raises(dataclasses.FrozenInstanceError):
        record.seed = 1


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: Record(None, None), TypeError, "seed"),
        (lambda: Record(None, 0, [DRAW, 99]), IllegalAction, "Move 2: 99 is no action"),
        (lambda: Record(None, 0, [36.0]), TypeError, "action"),
        (lambda: Record(None, 0, players="ab"), TypeError, "one name per seat"),
        (lambda: Record(None, 0, players=["a"]), ValueError, "2 names"),
        (lambda: Record(None, 0, forfeits={2: "x"}), IndexError, "seat of forfeits"),
        (lambda: Record(None, 0, forfeits={0: None}), TypeError, "reason"),
        (lambda: Record(None, 0).game(1), IndexError, "from 0 to 0"),
        (lambda: Record(None, 0).to_arrays("score"), ValueError, "reward"),
        (lambda: records_to_arrays([]), ValueError, "no record"),
        (lambda: records_to_arrays([Game()]), TypeError, "must be a Record"),
    ],
)
def test_bad_arguments_are_named(make, error, message):
    with pytest.raises(error, match=message):
        make()


def test_many_matches_share_a_file_or_a_folder(tmp_path):
    records = [Record.from_game(played(seed=seed)) for seed in range(4)]
    first = save_records(records[:3], tmp_path / "a.maumau")
    records[3].save(tmp_path / "below" / "b.MAUMAU")
    (tmp_path / "notes.txt").write_text("not a record")
    assert load_records(first) == records[:3]
    assert load_records(tmp_path) == records
    assert Record.load(tmp_path, match=3) == records[3]
    with pytest.raises(ValueError, match="several matches"):
        Record.load(first)
    with pytest.raises(IndexError, match="from 0 to 2, not to 3"):
        Record.load(first, match=3)


def test_joined_files_are_read(tmp_path):
    (tmp_path / "joined.maumau").write_text(2 * ("\ufeff" + TEXT), "utf-8")
    assert load_records(tmp_path) == 2 * [stored_record()]


@pytest.mark.slow
def test_a_file_of_any_size_is_read_in_little_memory(tmp_path):
    record = dataclasses.replace(stored_record(), players=3 * [2**18 * "x"])
    path = save_records(40 * [record], tmp_path / "large.maumau")
    tracemalloc.start()
    count = sum(loaded == record for loaded in iter_records(path))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 40
    assert peak < path.stat().st_size / 5


@pytest.mark.parametrize(("start", "line"), [("", 1), (f"{HEAD}moves:\n", 12)])
def test_an_endless_line_is_refused(tmp_path, start, line):
    with (path := tmp_path / "huge").open("wb") as file:
        file.write(start.encode())
        file.truncate(2 * text.MAX_LINE)
    with pytest.raises(ValueError, match=f"^[^,]*huge, line {line}: A line has at most"):
        load_records(path)


def test_nothing_after_a_wrong_move_is_read():
    with pytest.raises(IllegalAction, match="Move 1:"):
        Record(None, 0, itertools.repeat(CATCH))


def test_a_failed_save_leaves_the_old_file(tmp_path):
    path = stored_record().save(tmp_path / "match.maumau")
    with pytest.raises(TypeError, match="must be a Record"):
        save_records([Record(None, 0), None], path)
    assert Record.load(path) == stored_record()


def test_too_many_rows_are_refused():
    record = stored_record()
    with pytest.raises(ValueError, match="at most 5,000,000 rows"):
        records_to_arrays([record] * (arrays.MAX_ROWS // len(record.moves) + 1))


@pytest.mark.parametrize("reward", ["win", "points"])
def test_the_arrays_hold_what_each_game_showed_and_paid(reward):
    records = [Record.from_game(played(Rules(num_players=2 + seed % 3), seed)) for seed in range(5)]
    unfinished = dataclasses.replace(records[0], moves=records[0].moves[:50])
    records[2:2] = [stored_record(), Record(None, 1), unfinished]
    rows = []
    for index, record in enumerate(records):
        game = record.game(0)
        for action in record.moves:
            seat, rounds, paid = game.current_player, game.rounds_played, np.zeros(4, np.float32)
            obs = game.observe(seat), game.action_mask(seat)
            game.step(action)
            if game.rounds_played > rounds:
                paid[: game.rules.num_players] = game.round_rewards(reward)
            rows.append((*obs, action, seat, index, game.is_over, paid))
    found = records_to_arrays(records, reward)
    assert list(found) == ["observation", "mask", "action", "seat", "match", "done", "reward"]
    for column, expected in zip(found.values(), zip(*rows, strict=True), strict=True):
        np.testing.assert_array_equal(column, np.array(expected), strict=True)
    assert found["done"].sum() == 6


def test_one_record_gives_arrays_too():
    assert stored_record().to_arrays()["reward"].sum(axis=0).tolist() == [-0.5, 1, -0.5]
    assert Record(None, 0).to_arrays()["reward"].shape == (0, 2)
