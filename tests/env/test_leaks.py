"""A seat learns nothing of the cards that it has not seen."""

import random
from itertools import islice

import pytest

from maumau_env import (
    DRAW,
    MAU_MAU,
    OBSERVATION_FIELDS,
    PASS,
    PRESETS,
    SPARE_INDICES,
    Game,
    maumau_v0,
)
from refereed import HOUSE_RULES, each_house, play_out, some_rules
from reference import is_a

SPARE = OBSERVATION_FIELDS["spare"].start


def twin_decks(rules, seat, seed):
    """Two decks that differ only in cards that the seat does not see, and the actions taken."""
    coin = random.Random(seed)
    deck = coin.sample(rules.cards, len(rules.cards))
    game, shown, actions = Game(rules, seed, deck=deck), set(), []
    for action in islice(play_out(game, seed), coin.choice([10, 30, 150])):
        if game.rounds_played:
            break
        shown.update(game.hands[seat], game.discard)
        actions.append(action)
    unseen = [card for card in deck if card not in shown]
    swap = dict(zip(unseen, coin.sample(unseen, len(unseen)), strict=True))
    return (deck, [swap.get(card, card) for card in deck]), actions


def shown(env, agent):
    observation = {key: array.tobytes() for key, array in env.observe(agent).items()}
    return observation, env.agent_selection, env.infos[agent], env.rewards


def lone_wild_cards(game):
    return [len(hand) == 1 and is_a(*hand, game.rules.wild_rank) for hand in game.hands]


def compare_twins(make_env, rules, seeds):
    """Returns the number of steps at which the twins differed and looked the same."""
    envs, compared = [make_env(rules, history=64) for _ in range(2)], 0
    for seed in seeds:
        seat = seed % rules.num_players
        decks, actions = twin_decks(rules, seat, seed)
        for env, deck in zip(envs, decks, strict=True):
            env.reset(seed=seed, options={"deck": deck})
        one, other = (env.game for env in envs)
        for action in actions:
            if rules.auto_calls and lone_wild_cards(one) != lone_wild_cards(other):
                break
            assert shown(envs[0], f"player_{seat}") == shown(envs[1], f"player_{seat}"), "a leak"
            compared += decks[0] != decks[1]
            if len(one.history) + 1 == len(actions):  # The last action may show a new card.
                break
            if action not in other.legal_actions():
                # Only a call, or a move that needs no card to fit, vouches for hidden cards.
                assert one.current_player != seat
                no_move = action == PASS and DRAW not in one.legal_actions()
                endgame = one.observe(seat)[SPARE_INDICES["endgame"]]
                forced_draw = action == DRAW and (endgame or not rules.free_draw)
                assert action == MAU_MAU or no_move or forced_draw
                break
            for env in envs:
                env.step(action)
    return compared


@each_house
@pytest.mark.slow
def test_unseen_cards_change_nothing_that_a_seat_is_shown(rules):
    assert compare_twins(maumau_v0.raw_env, rules, range(120)) > 1200


@pytest.mark.slow
def test_nor_do_they_at_any_other_table():
    compared = [compare_twins(maumau_v0.raw_env, rules, range(8)) for rules in some_rules(120)]
    assert min(compared[: len(PRESETS)]) > 0
    assert sum(compared) > 2500


def next_card(env, observation):
    observation["observation"][SPARE] = sum(env.game.stock[:1]) / 32


def whether_the_mover_can_play(env, observation):
    observation["observation"][SPARE] = env.game.legal_actions()[0] < 32


def movers_mask(env, observation):
    observation["action_mask"] = env.game.action_mask(env.game.current_player)


def anothers_history(env, observation):
    observation["history"] = env.game.recall(env.game.current_player, env.history)


def hands_in_the_info(env, observation):
    env.infos = {agent: {"hands": env.game.hands} for agent in env.agents}


@pytest.mark.parametrize(
    "leak",
    [next_card, whether_the_mover_can_play, movers_mask, anothers_history, hands_in_the_info],
)
def test_a_planted_leak_is_found(leak):
    class Leaky(maumau_v0.raw_env):
        def observe(self, agent):
            observation = super().observe(agent)
            leak(self, observation)
            return observation

    with pytest.raises(AssertionError, match="a leak"):
        compare_twins(Leaky, HOUSE_RULES[0], range(8))
