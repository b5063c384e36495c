import random

import pytest
import textarena

from maumau_agents import TextEnv
from maumau_env import Rules


@pytest.fixture
def arena(language_models_on_path):
    import textarena_game  # noqa: F401

    return textarena.make("MauMau-v0")


@pytest.mark.parametrize("players", [2, 3, 4])
def test_each_seat_hears_its_own_texts_and_replies_and_no_others(arena, players):
    env, chance = TextEnv(Rules.preset("prsi", num_players=players), None), random.getstate()
    arena.reset(num_players=players, seed=players)
    (text, info), heard, over = env.reset(seed=players), [""] * players, False
    while not over:
        seat, reply = info["seat"], f"[{info['legal_moves'][0]}]"
        heard[seat] += f"\n[GAME] {text}"
        assert arena.get_observation() == (seat, heard[seat])
        heard[seat] += f"\n[You] {reply}"
        text, _, over, _, info = env.step(reply)
        assert arena.step(reply)[0] == over
    rewards, about = arena.close()
    assert [*rewards.values()] == info["rewards"] and rewards[info["winner"]] == 1
    assert not info["unusable_replies"] and not any(seat["invalid_move"] for seat in about.values())
    assert random.getstate() == chance


def test_the_third_unusable_reply_in_a_row_loses(arena):
    arena.reset(num_players=2, seed=0)
    seat, _ = arena.get_observation()
    assert [arena.step("Hm.")[0] for _ in range(3)] == [False, False, True]
    rewards, about = arena.close()
    assert (rewards[seat], rewards[1 - seat], about[seat]["invalid_move"]) == (-1, 1, True)
