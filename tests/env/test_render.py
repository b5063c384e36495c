import copy
import pickle
import subprocess
import sys
from dataclasses import replace

import gymnasium
import numpy as np
import pygame
import pytest
from moviepy import VideoFileClip

from maumau_env import MAU, MAU_MAU, Batch, Game, Renderer, Rules, action_name, maumau_v0
from maumau_env.render.scene import scene_of
from maumau_env.render.table import draw_table, pixels_of
from staged import first_position, played, positions, stored_record

SHAPE = (640, 960, 3)


@pytest.fixture
def no_display(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr(Renderer, "FPS", 1000)
    yield
    pygame.display.quit()


def pixels(scene):
    return pixels_of(draw_table(scene))


def with_seat(scene, index, **changes):
    seats = list(scene.seats)
    seats[index] = replace(seats[index], **changes)
    return replace(scene, seats=tuple(seats))


def test_the_text_shows_the_table():
    assert Renderer("ansi").render(stored_record().game(17), seat=2).splitlines() == [
        "Round 1, match to 100",
        "Top card JC, wish spades, stock 7, play goes right",
        "> player_0    0 points  ## ## ##",
        "  player_1    0 points  ## ## ## ## ## ## ## ## ##  (dealer)",
        "  player_2    0 points  8C KC 10H",
        "player_0 to play",
    ]


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        (lambda position: position.debt == 4, "debt 4"),
        (lambda position: position.direction == -1, "play goes right"),
        (lambda position: position.suit == 2 != position.top_card // 8, "wish hearts"),
        (lambda position: MAU in position.calls, "  Mau!"),
        (lambda position: MAU_MAU in position.calls, "  Mau Mau!"),
        (lambda position: position.phase == "catch" and position.mover == 2, "player_2 to catch"),
        (
            lambda position: position.phase == "over" and position.scores[1] >= 150,
            "Match won by player_1",
        ),
    ],
)
def test_the_text_shows_a_fact_only_while_it_holds(condition, words):
    game, render = first_position(condition), Renderer("ansi").render
    assert words in render(game)
    assert words not in render(Game(game.rules, game.seed))


def test_a_jack_shows_no_wish_before_one_is_made():
    wishing = first_position(lambda position: position.phase == "wish")
    turned_up = first_position(lambda position: position.turn == 1 and position.discard == (4,))
    assert [scene_of(game, None, None, "").wish for game in (wishing, turned_up)] == [None, None]


def test_the_signs_follow_the_ranks_in_force():
    shown = set()
    for seed in range(10):
        for game in positions(Rules.preset("prsi"), seed):
            text, top = Renderer("ansi").render(game), action_name(game.discard[-1])[:-1]
            shown |= {(top, sign) for sign in (", wish", "skip pending") if sign in text}
            assert ("skip pending" in text) == ("to answer the skip" in text)
    assert shown == {("Q", ", wish"), ("A", "skip pending")}


def test_every_fact_changes_the_picture():
    scene = scene_of(Game(Rules(num_players=4), 0, dealer=0), None, None, "")
    scenes = [
        scene,
        *(replace(scene, wish=suit) for suit in range(4)),
        *(replace(scene, debt=debt) for debt in (2, 4, 40)),
        *(replace(scene, stock_size=size) for size in (0, 1, 2)),
        replace(scene, skip_pending=True),
        replace(scene, direction=-1),
        replace(scene, viewer=1),
        replace(scene, caption="a move"),
        replace(scene, discard=(0,) if scene.discard != (0,) else (1,)),
        *(with_seat(scene, 2, call=call) for call in ("Mau!", "Mau Mau!")),
        *(with_seat(scene, 2, **{fact: True}) for fact in ("deals", "moves", "won")),
        *(with_seat(scene, seat, score=10_632) for seat in range(4)),
    ]
    assert len({pixels(variant).tobytes() for variant in scenes}) == len(scenes)


@pytest.mark.parametrize(("players", "seat"), [(2, 0), (2, 1), (3, 2), (4, 1)])
def test_each_card_of_the_largest_hand_is_in_sight(players, seat):
    scene = scene_of(Game(Rules(num_players=players), 0), None, None, "")
    hand = tuple(range(32 - players))
    whole = pixels(with_seat(scene, seat, cards=hand))
    for place, card in enumerate(hand):
        for other in (card ^ 1, card ^ 24):  # Another rank; the other suit of the same colour.
            changed = with_seat(scene, seat, cards=(*hand[:place], other, *hand[place + 1 :]))
            assert np.count_nonzero(pixels(changed) != whole) > 60


@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_a_seats_picture_does_not_depend_on_hidden_cards(mode):
    render = Renderer(mode).render
    game = Game(Rules(num_players=3), 3)
    twin = Game.from_observation(game.rules, game.observe(0), seed=1)
    assert np.array_equal(render(game, seat=0), render(twin, seat=0))
    assert not np.array_equal(render(game), render(twin))


@pytest.mark.parametrize("players", [2, 3, 4])
def test_a_whole_match_is_drawn_into_new_arrays(players):
    renderer, last = Renderer("rgb_array"), np.zeros(SHAPE)
    for game in positions(Rules(num_players=players, target_score=30), players):
        frame = renderer.render(game)
        assert (frame.shape, frame.dtype) == (SHAPE, np.uint8)
        assert not np.array_equal(frame, last)
        last = frame.copy()
        frame[:] = 0
    assert np.array_equal(renderer.render(game), last)


@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_a_game_without_history_looks_the_same(mode):
    game, render = played(), Renderer(mode).render
    assert np.array_equal(render(Batch.from_games([game]).game(0)), render(game))


def test_a_game_draws_itself_in_a_notebook():
    page = Game(dealer=1, deck=range(32))._repr_html_()
    assert page.count("<span") == 11
    assert all(words in page for words in ("9♦", "K♣", "player_0 to play", "stock 21"))


def test_odd_names_stay_text():
    names = ["\x1b[2J\0\n", "\u0301", "", "😀" + 10_000 * "W"]
    game = Game(Rules(num_players=4), 0)
    assert r"\x1b[2J\x00\n" in Renderer("ansi").render(game, players=names)
    assert Renderer("rgb_array").render(game, players=names, caption=names[3]).shape == SHAPE


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="render_mode must be"):
        Renderer("video")
    with pytest.raises(IndexError, match="seat must be from 0 to 1"):
        Renderer("ansi").render(Game(), seat=2)
    with pytest.warns(UserWarning, match="without specifying any render mode"):
        assert Renderer(None).render(Game()) is None


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygame", None)
    with pytest.raises(ImportError, match=r"^[^\n]*'render' extra[^\n]*$"):
        Renderer("rgb_array").render(Game())


@pytest.mark.slow
def test_pygame_is_loaded_late_and_quietly(monkeypatch):
    monkeypatch.delenv("PYGAME_HIDE_SUPPORT_PROMPT", raising=False)
    code = (
        "import sys; from maumau_env import Game, Renderer;"
        "Renderer('human'); Renderer('ansi').render(Game()); print('pygame' in sys.modules);"
        "Renderer('rgb_array').render(Game()); print('pygame' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).split() == [b"False", b"True"]


def test_the_window_shows_the_picture(no_display):
    env = maumau_v0.env(render_mode="human")
    env.reset(seed=0)
    expected = Renderer("rgb_array").render(env.unwrapped.game)
    assert np.array_equal(pixels_of(pygame.display.get_surface()), expected)
    pygame.quit()  # As another environment's `close` does.
    assert env.render() is None
    assert np.array_equal(pixels_of(pygame.display.get_surface()), expected)
    env.close()
    assert pygame.display.get_surface() is None


def test_a_closed_window_stays_closed_and_a_copy_opens_its_own(no_display):
    renderer, game = Renderer("human"), Game()
    renderer.render(game)
    pygame.event.post(pygame.Event(pygame.QUIT))
    renderer.render(game)
    renderer.render(game)
    for twin in (copy.deepcopy(renderer), pickle.loads(pickle.dumps(renderer))):
        assert pygame.display.get_surface() is None
        twin.render(game)
        assert pygame.display.get_surface() is not None
        twin.close()


@pytest.mark.slow
def test_gymnasium_records_a_video(tmp_path):
    env = gymnasium.make("maumau_agents:MauMau-v0", render_mode="rgb_array", target_score=1)
    env = gymnasium.wrappers.RecordVideo(env, str(tmp_path / "videos"))
    (_, info), frames, done = env.reset(seed=0), 1, False
    while not done:
        _, _, done, _, info = env.step(info["action_mask"].argmax())
        frames += 1
    last = env.render()
    env.close()
    with VideoFileClip(tmp_path / "videos" / "rl-video-episode-0.mp4") as video:
        assert video.n_frames >= frames > 2
        assert np.abs(video.get_frame((frames - 1) / Renderer.FPS) - last.astype(int)).mean() < 5
