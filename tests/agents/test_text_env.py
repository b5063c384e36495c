import re
from itertools import pairwise

import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env

from maumau_agents import TextAgent, TextEnv, UnusableReply, make_agent
from maumau_agents.analysis.review.decision import judge
from maumau_env import DRAW, Game, IllegalAction, Rules, action_name, event_name, parse_action

CARD = r"\b(?:[789JQKA]|10)[CDHS]\b"
TABLES = [
    Rules.preset("prsi"),
    Rules.preset("prsi", num_players=4),
    Rules.preset("german", num_players=3, target_score=60),
    Rules(target_score=40, auto_calls=True, play_after_debt=True, max_round_turns=25),
]


def converse(env, seed, agent="random"):
    """Each step of an episode: the text, its `info`, the move and the reward."""
    player = make_agent(agent, env.rules, seed)
    text, info = env.reset(seed=seed)
    while info["legal_moves"]:
        game, seat = env.game, info["seat"]
        move = action_name(player.act(game.observe(seat)[None], game.action_mask(seat)[None])[0])
        following, reward, over, truncated, after = env.step(f"Move: {move}")
        assert over == (not after["legal_moves"]) and not truncated
        yield text, info, move, reward
        text, info = following, after
    yield text, info, None, 0


def events_told(text):
    """What a reader learns from the story, in the words of `event_name`, but for each DRAW."""
    story = r"(You|\+\d) (play|draw|turn)s? ([^.]*)\.|The stock is reshuffled"
    for who, verb, things in re.findall(story, text):
        seat = f"seat {who.replace('You', '+0')}"
        if verb == "draw" and who != "You":
            yield from [f"{seat} gets a card"] * int(things)
        elif verb in ("draw", "play"):
            told = (thing for thing in things.split() if thing != "DRAW")
            yield from (f"{seat} {verb.replace('draw', 'get')}s {thing}" for thing in told)
        else:
            yield f"{seat} turns {things}" if who else "reshuffle"


def with_cards_dealt(text):
    """The text with the first hand, which a reader finds by undoing the seat's moves."""
    found = re.search(r"^(\S+ turns? up .*)\nTop .* Hand (.*)", text, re.MULTILINE)
    if not found:
        return text
    hand = set(found[2].split())
    for event in reversed([*events_told(found[1])]):
        if re.fullmatch(rf"seat \+0 (gets|plays) {CARD}", event):
            hand ^= {event.split()[-1]}
    dealt = " ".join(sorted(hand, key=parse_action))
    return f"{text[: found.start()]}You draw {dealt}. {text[found.start() :]}"


def events_seen(played, seat):
    game, earlier = Game(played.rules, played.seed), []
    for move in played.history:
        rounds, place = game.rounds_played, (game.current_player - seat) % game.rules.num_players
        before = game.recall(seat, 2048)
        game.step(move)
        if game.rounds_played > rounds:
            earlier += [
                *map(event_name, before[before > 0]),
                f"seat +{place} plays {action_name(move)}",
            ]
    now = [] if game.is_over else [event_name(event) for event in game.recall(seat, 2048) if event]
    return [name for name in earlier + now if not name.endswith("DRAW")]


@pytest.mark.slow
@pytest.mark.parametrize("opponent", ["random", None])
@pytest.mark.parametrize("rules", TABLES)
def test_a_seat_is_told_every_event_that_it_sees_once_and_no_other_card(rules, opponent):
    env = TextEnv(rules, opponent)
    for seed in range(3):
        told, spoken = {}, {}
        for text, info, move, _ in converse(
            env, seed, "random" if rules.target_score == 1 else "expert"
        ):
            seat = info["seat"]
            assert (rules.describe() in text) == (seat not in told)
            story = told.setdefault(seat, [])
            story += events_told(with_cards_dealt(text.replace(rules.describe(), "")))
            assert set(re.findall(CARD, text)) <= set(re.findall(CARD, " ".join(story)))
            assert re.findall(r"\n- (\w+)", text) == info["legal_moves"]
            story += events_told(f"You play {move}." if move else "")
            spoken[seat] = move
        for seat, story in told.items():
            seen = events_seen(env.game, seat)
            assert story == (seen if spoken[seat] is None else seen[: len(story)])


def test_the_scores_are_told_with_each_deal():
    env, rounds = TextEnv(Rules(target_score=100), seat=1), 0
    text, info = env.reset(seed=1)
    while info["legal_moves"]:
        if env.game.rounds_played > rounds:
            rounds, (theirs, own) = env.game.rounds_played, env.game.scores
            assert f"{env.game.last_round.points} points.\nScores: You {own}, +1 {theirs}." in text
        text, _, _, _, info = env.step(info["legal_moves"][0])
    assert rounds > 1 and text.endswith(
        "You win the match." if info["won"] else "+1 wins the match."
    )


def test_the_first_text_is_what_a_text_agent_is_asked():
    env, prompts = TextEnv("prsi"), []
    agent = make_agent(TextAgent(lambda text: prompts.append(text), retries=0), "prsi")
    for seed in range(10):
        text, info = env.reset(seed=seed)
        game, seat = env.game, info["seat"]
        seen = game.observe(seat), game.action_mask(seat), game.recall(seat, 256)
        agent.act(*(part[None] for part in seen))
        assert prompts[-1] == text


def test_a_seed_fixes_the_episode_and_those_after_it():
    def episodes(env):
        return [*converse(env, 3), env.reset()]

    used = TextEnv("prsi", "random")
    used.reset(seed=9)
    assert episodes(used) == episodes(TextEnv("prsi", "random"))
    assert {used.reset(seed=seed)[1]["seat"] for seed in range(10)} == {0, 1}


@pytest.mark.parametrize("reward", ["win", "points"])
def test_in_self_play_every_seat_is_paid_what_the_game_pays(reward):
    env = TextEnv(Rules(num_players=3, target_score=60), None, reward)
    steps = [*converse(env, 0, "greedy")]
    game, owed = Game(env.rules, seed=0), np.zeros(3)
    for move in env.game.history:
        rounds = game.rounds_played
        game.step(move)
        owed += game.round_rewards(reward) * (game.rounds_played - rounds)
    assert np.allclose(np.sum([info["rewards"] for _, info, _, _ in steps[1:]], axis=0), owed)
    assert {info["seat"] for _, info, _, _ in steps} == {0, 1, 2}
    for (_, info, _, paid), (_, after, _, _) in pairwise(steps):
        assert paid == after["rewards"][info["seat"]]
    assert steps[-1][1]["winner"] == game.winner and owed.any()


def test_a_match_without_a_choice_is_dealt_again():
    env, again = TextEnv("tiny"), 0
    for seed in range(40):
        assert len(env.reset(seed=seed)[1]["legal_moves"]) > 1
        again += env.game.seed != seed
    assert 0 < again < 40


def test_the_search_for_a_choice_has_an_end(monkeypatch):
    monkeypatch.setattr("maumau_agents.text_env.MAX_DEALS", 1)
    env = TextEnv("tiny")
    with pytest.raises(ValueError, match="offered a choice"):
        for seed in range(40):
            env.reset(seed=seed)


def test_an_unusable_reply_is_asked_again_twice_and_then_forfeits():
    env = TextEnv("prsi")
    _, first = env.reset(seed=0)
    for count in 1, 2:
        text, reward, over, _, info = env.step("Move: CATCH")
        assert "not legal now: CATCH" in text and not re.search(r"(?i)player|seat", text)
        assert (reward, over, info["unusable_replies"]) == (0, False, count)
        assert info["legal_moves"] == first["legal_moves"]
    env.step("DRAW")
    assert [env.step("")[1:3] for _ in range(3)] == [(0, False), (0, False), (-1, True)]
    with pytest.raises(ResetNeeded):
        env.step("DRAW")


@pytest.mark.parametrize("on_invalid", ["forfeit", "random", "raise"])
def test_the_other_answers_to_an_unusable_reply(on_invalid):
    env = TextEnv("prsi", on_invalid=on_invalid)
    env.reset(seed=0)
    moves = len(env.game.history)
    if on_invalid == "raise":
        with pytest.raises(UnusableReply, match="no move"):
            env.step("Hm.")
    text, reward, over, _, info = env.step("DRAW" if on_invalid == "raise" else "Hm.")
    assert (info["replies"], info["unusable_replies"]) == (1 + (on_invalid == "raise"), 1)
    if on_invalid == "forfeit":
        assert (reward, over, info["won"], info["legal_moves"]) == (-1, True, False, [])
    else:
        assert text.startswith("You ") and len(env.game.history) > moves


@pytest.fixture(scope="module")
def judged():
    return TextEnv("prsi", reward="advantage", guide="expert", samples=32)


@pytest.mark.slow
def test_the_advantage_is_minus_the_loss_that_a_review_finds(judged):
    paid = []
    for seed in range(5):
        _, info = judged.reset(seed=seed)
        rewards = {move: judged.judge(move) for move in info["legal_moves"]}
        for move, reward in rewards.items():
            assert reward == -judge(judged.guide, judged.game, parse_action(move), 32).loss
        assert max(rewards.values()) == 0 and judged.judge("Hm.") == judged.step("Hm.")[1] == -1
        paid.append(judged.step(move)[1])
        assert paid[-1] == rewards[move]
    assert min(paid) < 0


@pytest.mark.slow
def test_the_guide_sees_no_hidden_card(judged):
    _, info = judged.reset(seed=0)
    game, seat = judged.game, info["seat"]
    rewards = []
    for seed in range(3):
        judged.game = Game.from_observation(game.rules, game.observe(seat), seed)
        judged._seat, judged._chances = 0, {}
        rewards.append([judged.judge(move) for move in info["legal_moves"]])
        assert judged.game.hands[1] != game.hands[1 - seat]
    assert rewards[0] == rewards[1] == rewards[2] and any(rewards[0])


@pytest.mark.slow
def test_the_default_guide_ranks_random_greedy_and_the_champion():
    env = TextEnv(Rules(target_score=1, auto_calls=True), reward="advantage", samples=32)
    means = [
        np.mean([step[3] for seed in range(12) for step in converse(env, seed, agent) if step[2]])
        for agent in ("random", "greedy", "champion")
    ]
    assert means == sorted(means) and means[-1] <= 0


def test_an_opponent_keeps_its_memory_and_its_failure_ends_the_episode():
    class Watcher:
        history, illegal = 4, False

        def initial_state(self, rows):
            return np.zeros(rows, int)

        def watch(self, seats, actions, state):
            return state + 1

        def act(self, observations, masks, state, histories):
            assert state[0] == len(env.game.history) and histories[0, -1]
            return [40] if self.illegal else masks.argmax(axis=1), state

    env = TextEnv("prsi", watcher := Watcher())
    assert len([*converse(env, 0), *converse(env, 1)]) > 4
    env.reset(seed=0)
    watcher.illegal = True
    with pytest.raises(IllegalAction, match=r"^The opponent \+1 chose an illegal action.$"):
        for _ in range(20):
            env.step(action_name(DRAW if DRAW in env.game.legal_actions() else 37))
    with pytest.raises(ResetNeeded):
        env.step("DRAW")


@pytest.mark.slow
def test_gymnasiums_checks_pass():
    env = TextEnv("prsi")
    env.action_space = type(env.action_space)(20)  # Its samples would be a megabyte long.
    check_env(env, skip_render_check=True)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: TextEnv(reward="regret"), ValueError, "reward must be one of"),
        (lambda: TextEnv(on_invalid="ignore"), ValueError, "on_invalid must be one of"),
        (lambda: TextEnv(guide="expert"), ValueError, 'need reward="advantage"'),
        (lambda: TextEnv(opponent=None, seat=0), ValueError, "leave out seat"),
        (lambda: TextEnv(seat=2), ValueError, "seat"),
        (lambda: TextEnv().step("DRAW"), ResetNeeded, "reset"),
        (lambda: TextEnv().reset(seed=-1), ValueError, "seed"),
        (lambda: TextEnv().reset(options={"dealer": 0}), ValueError, "no options"),
        (lambda: (env := TextEnv()).reset() and env.step(DRAW), TypeError, "must be a string"),
        (lambda: (env := TextEnv()).reset() and env.judge("DRAW"), ValueError, "advantage"),
    ],
)
def test_mistakes_are_named(make, error, message):
    with pytest.raises(error, match=message):
        make()
