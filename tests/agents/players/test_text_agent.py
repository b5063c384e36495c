import copy
import re
import runpy
import signal
import threading
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from maumau_agents import TextAgent, evaluate, make_agent, tournament
from maumau_agents.players.llm import UnusableReply, find_move
from maumau_env import Batch, Game, Rules, action_name, describe, parse_action, view

TURN, WISH, CALL = "7H JC AH DRAW", "WISH_C WISH_D WISH_H WISH_S", "PASS MAU MAU_MAU"


def found(reply, legal):
    return action_name(find_move(reply, [parse_action(name) for name in legal.split()]))


@pytest.mark.parametrize(
    ("reply", "legal", "move"),
    [
        ("h7", TURN, "7H"),
        ("ah", TURN, "AH"),
        ("I could play 7H or JC.\n\n**Move:** draw", TURN, "DRAW"),
        ("Move: 7H\nWait, no.\nMove: JC", TURN, "JC"),
        ("Move:\n`7♥`", TURN, "7H"),
        ('{"why": "DRAW is weak", "action": "7H"}', TURN, "7H"),
        ("Final answer: the Jack of clubs, since 7H can wait", TURN, "JC"),
        ("7H or JC? Hard to say.\n\nJC", TURN, "JC"),
        ("I'll play the seven of hearts so that they must draw two.", TURN, "7H"),
        ("If I play 7H they may stack it, so I draw.", TURN, "DRAW"),
        ("I could DRAW, but the best move is **JC**.", TURN, "JC"),
        ("I play JC. Then I wish spades.", TURN, "JC"),
        ("Ah, it's a heart, as I'd hoped. I'll play 7♥\ufe0f.", TURN, "7H"),
        ("I don\u2019t want to draw, so I\u2019ll play the ace of hearts.", TURN, "AH"),
        ("<think>Move: 7H? No.</think>JC", TURN, "JC"),
        ("Move: 7H? No.</think>I play JC.", TURN, "JC"),
        ("<reasoning>I'll play AH. No, the seven.</reasoning>Move: 7H", TURN, "7H"),
        ("[THINK]I'll play AH. No, the seven.[/THINK]Move: 7H", TURN, "7H"),
        ("<plan>I'll play AH. No, the seven.</plan>Move: 7H", TURN, "7H"),
        ("I'll play AH no wait Move: 7H", TURN, "7H"),
        ("Move: 7H\r\n<reasoning>Move: AH is worse.</reasoning>", TURN, "7H"),
        ("Move: 7H (7 of hearts): the next player must draw 2", TURN, "7H"),
        ("Move: DRAW: take a card, and end your turn", TURN, "DRAW"),
        ("Move: draw a card", TURN, "DRAW"),
        ("**Move**: I play JC and wish hearts", TURN, "JC"),
        ('{"final_move": "7H", "why": "DRAW is weak"}', TURN, "7H"),
        ("Move\uff1a\uff17H", TURN, "7H"),
        ("Move: 7H\nThe reason for this choice: JC can wait.", TURN, "7H"),
        ("Their last move: AH\nI play 7H.", TURN, "7H"),
        ("JC can wait, so here is my move: 7H", TURN, "7H"),
        ("7H or JC? <answer>JC</answer>", TURN, "JC"),
        ("7H or JC? So $\\boxed{\\text{DRAW}}$.", TURN, "DRAW"),
        ("No d\u0131amonds here. I play 7H.", TURN, "7H"),
        ("Move: d", WISH, "WISH_D"),
        ("I hold the 7 of clubs and few spades, so I wish for hearts.", WISH, "WISH_H"),
        ("Diamonds!", WISH, "WISH_D"),
        ("In Mau Mau one must not stay silent. I say Mau!", CALL, "MAU"),
        *(
            (form.format(f"Mau{gap}Mau"), CALL, "MAU_MAU")
            for form in ("{}", "I say {}!", "Move: {}, since a Jack is left")
            for gap in ("-", "\u00a0", "\u202f", "\u2011", " \u2013 ", "\u00ad", "  ", "! ")
        ),
    ],
)
def test_the_move_is_found_in_a_wordy_reply(reply, legal, move):
    assert found(reply, legal) == move


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("", "no move"),
        ("As I said, it's a heart.", "no move"),
        ("I will not draw.", "no move"),
        ("<think>If I had to, I play 7H, but then", "no move"),
        ("7H is good. DRAW is weak.", "no move"),
        ("AH is too good to spend now.", "no move"),
        ("AH is too good to spend now. Move: take a card", "no move"),
        ("I'll play AH.\nMove:", "no move"),
        ("Move: AH\nMove: the seven", "no move"),
        ("Move: not AH", "no move"),
        ("Move: play a heart", "no move"),
        ("Move: AH is too good, take a card", "no move"),
        ("Move: AH. No, the seven.", "no move"),
        ("Move: the seven, to make them draw two", "no move"),
        ("Move: 7H, JC", "several moves"),
        ("Move: AH\nOn reflection, a safer move: 7H", "several moves: AH, 7H"),
        ("I'll play the seven to make them draw two", "no move"),
        ("I'll play the seven. Then I play AH.", "no move"),
        ("I'll play AH. No, the seven.", "no move"),
        ("I'll play AH later.", "no move"),
        ("I don't think I'll play AH.", "no move"),
        ("Should I play AH? Hard to say.", "no move"),
        ("If they stack it, I draw.", "no move"),
        ("I'll draw them out with the seven.", "no move"),
        ("The worst move is AH.", "no move"),
        ("My options:\n- 7H\n- JC", "no move"),
        ("[THINK]I'll play AH.", "no move"),
        ("Move: 7H or JC", "several moves: 7H, JC"),
        ("I play 7H now, and then I'll play AH.", "several moves"),
        ("I play 9S, though I could draw.", "not legal now: 9S"),
        ("7H would do.\nMove: KD", "not legal now: KD"),
    ],
)
def test_an_unclear_reply_is_not_guessed_at(reply, reason):
    with pytest.raises(UnusableReply, match=reason):
        found(reply, TURN)


def test_the_legal_moves_may_be_names_but_no_mask():
    assert action_name(find_move("Move: 7H", TURN.split())) == "7H"
    assert action_name(find_move("Move: d", WISH.split())) == "WISH_D"
    game = Game(seed=0)
    for wrong in game.action_mask(game.current_player), []:
        with pytest.raises(ValueError, match="legal_moves must list"):
            find_move("Move: DRAW", wrong)


def first_move(prompt):
    return re.search(r"Legal moves:\n- (\w+)", prompt)[1]


def act_in(game, agent, history=0):
    seat = game.current_player
    seen = game.observe(seat), game.action_mask(seat), game.recall(seat, history)
    return agent.act(*(part[np.newaxis] for part in seen))[0]


def test_it_asks_again_with_the_reason_and_counts():
    game, prompts = Game(seed=0), []
    replies = iter([None, "Move: CATCH", "Oh, then I draw."])
    agent = TextAgent(lambda prompt: prompts.append(prompt) or next(replies))
    assert action_name(act_in(game, agent)) == "DRAW"
    assert (agent.replies, agent.unusable_replies, agent.fallbacks) == (3, 2, 0)
    assert prompts[2].startswith(prompts[1])
    assert "names no move" in prompts[1].removeprefix(prompts[0])
    assert "not legal now: CATCH" in prompts[2].removeprefix(prompts[1])


def test_after_the_last_retry_it_moves_at_random():
    game, agent = Game(seed=0), TextAgent(lambda prompt: "No idea.", retries=1)
    assert {act_in(game, agent) for _ in range(50)} == set(game.legal_actions())
    assert (agent.replies, agent.unusable_replies, agent.fallbacks) == (100, 100, 50)


def test_a_question_holds_the_rules_the_round_and_only_the_seats_cards():
    rules, prompts = Rules.preset("prsi", num_players=3), []
    agent = make_agent(TextAgent(lambda text: prompts.append(text) or first_move(text)), rules, 0)
    game, known = Game(rules, seed=2), [set() for _ in range(3)]
    while not game.is_over:
        seat, asked = game.current_player, len(prompts)
        for each, hand in zip(known, game.hands, strict=True):
            each.update(hand, game.discard)
        action = act_in(game, agent, agent.history)
        assert len(prompts) - asked == (len(game.legal_actions()) > 1)
        for prompt in prompts[asked:]:
            assert rules.describe() in prompt
            assert f"Hand {' '.join(map(action_name, game.hands[seat]))}\n" in prompt
            assert re.findall(r"\n- (\w+)", prompt) == [*map(action_name, game.legal_actions())]
            cards = re.findall(r"\b(?:[789JQKA]|10)[CDHS]\b", prompt)
            assert set(map(parse_action, cards)) == known[seat]
        game.step(action)
    assert len(prompts) > 5


@pytest.mark.parametrize("history", [0, 3])
def test_without_the_whole_round_the_position_is_told_in_full(history):
    game, prompts = Game(seed=0), []
    while len(game.history) < 3 or len(game.legal_actions()) == 1:
        game.step(game.legal_actions()[0])
    act_in(game, TextAgent(lambda text: prompts.append(text) or first_move(text)), history)
    seat = game.current_player
    position = view(game.rules, game.observe(seat), game.action_mask(seat))
    assert prompts[0].endswith(describe(position, ["You", "+1"]))


def test_a_batched_function_gets_all_open_questions_and_then_the_unanswered_ones():
    batch, sizes = Batch(num_games=64, seed=0), []
    rows = np.flatnonzero(batch.action_masks.sum(axis=1) > 1)[:12]

    def ask(prompts):
        sizes.append(len(prompts))
        return [first_move(p) if n % 3 or "You replied" in p else "" for n, p in enumerate(prompts)]

    agent, masks = TextAgent(ask, batched=True), batch.action_masks[rows]
    assert np.array_equal(agent.act(batch.observations[rows], masks), masks.argmax(axis=1))
    assert (sizes, agent.replies, agent.unusable_replies) == ([12, 4], 16, 4)


def test_several_questions_are_open_at_once_and_each_answer_finds_its_match():
    batch = Batch(num_games=64, seed=0)
    rows = np.flatnonzero(batch.action_masks.sum(axis=1) > 1)[:12]
    together = threading.Barrier(4, timeout=60)

    def ask(prompt):
        together.wait()
        return first_move(prompt)

    agent, masks = TextAgent(ask, concurrency=4), batch.action_masks[rows]
    assert np.array_equal(agent.act(batch.observations[rows], masks), masks.argmax(axis=1))
    assert agent.replies == 12


def test_an_evaluation_tells_it_the_rules_and_the_original_counts():
    class Client:
        def __init__(self):
            self.lock, self.prompts = threading.Lock(), []  # As a real one, it cannot be copied.

        def ask(self, prompt):
            self.prompts.append(prompt)
            return first_move(prompt) if "You replied" in prompt else "Hm."

    client = Client()
    agent = TextAgent(client.ask)
    evaluate([agent], rules=Rules.preset("prsi"), matches=4)
    assert agent.replies == len(client.prompts) == 2 * agent.unusable_replies > 0
    assert all(Rules.preset("prsi").describe() in prompt for prompt in client.prompts)
    assert all(re.search(r"\n(You turn|\+1 turns) up ", prompt) for prompt in client.prompts)
    assert copy.deepcopy(agent).replies == 0


@pytest.mark.slow
def test_the_warning_counts_a_match_with_several_opponents_once():
    mute = TextAgent(lambda prompt: "", retries=0)
    table = tournament({"mute": mute, "random": "random"}, Rules.preset("prsi", num_players=3), 1)
    assert "in 100.0% of its replies, and 100.0% of its choices" in "".join(table.report().cautions)


def test_a_function_that_swallows_the_interrupt_is_not_asked_again():
    def ask(prompt):
        prompts.append(prompt)
        with suppress(BaseException):
            signal.raise_signal(signal.SIGTERM)

    prompts = []
    with pytest.raises(KeyboardInterrupt):
        evaluate(TextAgent(ask), rules="prsi", matches=40)
    assert len(prompts) == 1


@pytest.mark.slow
def test_the_example_understands_its_stand_in(capsys):
    runpy.run_path(Path(__file__).parents[3] / "examples" / "text_agent.py", run_name="__main__")
    assert re.search(r"of 100 matches.*\n0 of [1-9]", capsys.readouterr().out)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: TextAgent("a model"), TypeError, "ask must be a function"),
        (lambda: TextAgent(str, retries=-1), ValueError, "retries"),
        (lambda: TextAgent(str, concurrency=1.5), TypeError, "concurrency"),
        (lambda: TextAgent(str, concurrency=2, batched=True), ValueError, "concurrency"),
        (lambda: act_in(Game(seed=0), TextAgent(str, batched=True)), TypeError, "list of 1"),
        (lambda: act_in(Game(seed=0), TextAgent(len)), TypeError, "must return a string"),
        (lambda: act_in(Game(seed=0), TextAgent(float, concurrency=2)), ValueError, "float"),
    ],
)
def test_mistakes_are_named(make, error, message):
    with pytest.raises(error, match=message):
        make()
