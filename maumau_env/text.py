"""A position and its moves in words, for a person or a language model.

All of it is read from a `View`, so none of it can tell a hidden card.
"""

from collections.abc import Iterable, Iterator, Sequence

from ._engine.moves import PENALTY
from ._util.checks import in_range
from ._util.text import as_names, plural, printable
from .cards import (
    CATCH,
    DRAW,
    MAU,
    MAU_MAU,
    NUM_ACTIONS,
    NUM_CARDS,
    PASS,
    RANK_NAMES,
    RANK_WORDS,
    SUIT_NAMES,
    TEN,
    WISH_C,
    action_name,
    rank_of,
    suit_of,
)
from .observation import View

_WORDS = {DRAW: "draw", PASS: "pass", MAU: "Mau!", MAU_MAU: "Mau Mau!", CATCH: "catch"}
_TASKS = {
    "turn": "to play",
    "drawn": "to play the drawn card or pass",
    "call": "to call",
    "catch": "to catch or let it go",
    "wish": "to wish a suit",
}
_PASSES = {
    "turn": "no card fits, and none is left to draw",
    "drawn": "keep the drawn card",
    "call": "say nothing, and risk being caught",
    "catch": "let it go",
}


def action_words(action: int) -> str:
    """An action as people say it: `7 of hearts`, `Queen of clubs`, `wish spades`, `Mau!`.

    Examples:
        >>> action_words(parse_action("QC"))
        'Queen of clubs'
    """
    if in_range("action", action, 0, NUM_ACTIONS - 1) >= NUM_CARDS:
        return _WORDS.get(action) or f"wish {SUIT_NAMES[action - WISH_C]}"
    rank = rank_of(action)
    word = RANK_NAMES[rank] if rank <= TEN else RANK_WORDS[rank].title()
    return f"{word} of {SUIT_NAMES[suit_of(action)]}"


def action_effect(view: View, action: int) -> str:
    """What a legal action does under the rules in force. Empty where its name says all.

    Examples:
        >>> game = Game(dealer=1, deck=range(32))
        >>> action_effect(view(game.rules, game.observe(0), game.action_mask(0)), 8)
        'the next player owes 2 cards'
    """
    rules = _checked(view).rules
    if action not in view.legal_actions:
        raise ValueError(f"{action_name(action)} is not legal in this position.")
    if action < NUM_CARDS:
        return _going_out(view, action) if len(view.hand) == 1 else _power(view, action)
    if action == DRAW and view.debt:
        then = "go on with your turn" if rules.play_after_debt else "end your turn"
        return f"take the {_cards(view.debt)} that you owe, and {then}"
    if action == DRAW:
        free = rules.free_draw and not view.endgame
        then = "you may play it if it fits" if free else "play it if it fits"
        return f"take a card, and {then if rules.play_drawn else 'end your turn'}"
    if action == PASS:
        return "miss this turn" if view.skip_pending else _PASSES[view.phase]
    if action == MAU and MAU_MAU in view.legal_actions:
        return "too little for this last card, so you can be caught when you go out"
    if action in (MAU, MAU_MAU):
        return "announce your last card"
    return f"the offender takes {_cards(PENALTY)}" if action == CATCH else ""


def _power(view: View, card: int) -> str:
    rules = view.rules
    match rules.power_of(card):
        case "draw":
            return f"the next player owes {_cards(view.debt + rules.seven_draws)}"
        case "skip":
            unless = ", unless they answer with the same rank" if rules.counter_skip else ""
            return f"the next player misses a turn{unless}"
        case "again":
            return "you take another turn"
        case "reverse" if rules.num_players > 2:
            return "play changes direction"
        case "wild":
            return "you then wish a suit"
    return ""


def _going_out(view: View, card: int) -> str:
    rules = view.rules
    if rules.power_of(card) != "wild":
        return "you win the round"
    double = ", for double points" if rules.jack_finish_doubles else ""
    exposed = rules.mau_calls and view.calls[0] != MAU_MAU
    return f"you win the round{double}{', unless you are caught' if exposed else ''}"


def describe(view: View, players: Iterable[str] | None = None) -> str:
    """The position as that seat knows it, and its legal moves.

    `players` names the seats in the order of the view: first the observer, then to its left.

    Examples:
        >>> game = Game(dealer=1, deck=range(32))
        >>> text = describe(view(game.rules, game.observe(0), game.action_mask(0)))
        >>> "Your hand: 7C, 9C, JC, KC, 7D" in text.splitlines()
        True
    """
    count = _checked(view).rules.num_players
    others = (f"seat +{seat}" for seat in range(1, count))
    given = as_names(["you", *others] if players is None else players, count)
    names = [printable(name) for name in given]
    parts = _seats(view, names), _cards_in_sight(view), _choice(view, names)
    return "\n\n".join(map("\n".join, parts))


def _seats(view: View, names: Sequence[str]) -> Iterator[str]:
    rules = view.rules
    goal = f"goes to {rules.target_score} points" if rules.target_score > 1 else "is one round"
    yield f"The match {goal}. This is turn {view.turn} of at most {rules.max_round_turns}."
    if view.redeals:
        yield f"Rounds dealt again: {view.redeals} of at most {rules.max_redeals}"
    for seat, name in enumerate(names):
        facts = [_cards(view.hand_sizes[seat]), f"score {view.scores[seat]}"]
        if seat == view.dealer:
            facts.append("dealer")
        if call := view.calls[seat]:
            facts.append(f"called {action_words(call)}")
        yield f"- {name}: {', '.join(facts)}"
    if len(names) > 2:
        order = (names[step * view.direction % len(names)] for step in range(len(names)))
        yield f"Order of play: {', '.join(order)}"


def _cards_in_sight(view: View) -> Iterator[str]:
    yield f"Stock: {_cards(view.stock_size)}"
    if view.rules.free_draw and view.endgame:
        yield "Endgame: nobody may draw while a card fits"
    elif view.rules.free_draw and view.run_outs:
        so_far = f"{view.run_outs} of {view.rules.free_stocks}"
        yield f"Run-outs of the stock before the endgame: {so_far}"
    if below := [card for card in view.discard if card != view.top_card]:
        yield f"Under the top card, in no order: {_spell(below)}"
    if elsewhere := [card for card in view.held if card not in view.hand]:
        yield f"Shown by the reshuffle to be in other hands: {_spell(elsewhere)}"
    yield f"Top card: {action_name(view.top_card)} ({action_words(view.top_card)})"
    wished = " (wished)" if view.suit != suit_of(view.top_card) else ""
    yield f"Suit in force: {SUIT_NAMES[view.suit]}{wished}"
    if view.debt and view.mover is not None:
        yield f"Owed for sevens: {_cards(view.debt)}"
    yield f"Your hand: {_spell(view.hand) or 'no cards'}"
    if view.drawn_card is not None:
        yield f"You have just drawn: {action_name(view.drawn_card)}"


def _choice(view: View, names: Sequence[str]) -> Iterator[str]:
    if view.mover is None:
        yield f"The match is over. Winner: {names[view.scores.index(max(view.scores))]}"
        return
    if view.phase == "catch":
        yield f"Missed a call: {names[view.turn_owner or 0]}"
    yield f"Next: {names[view.mover]}, {task_words(view)}"
    if view.legal_actions:
        yield "Legal moves:"
    for action in view.legal_actions:
        words = f" ({action_words(action)})" if action < DRAW else ""
        effect = action_effect(view, action)
        move = f"- {action_name(action)}{words}"
        yield f"{move}: {effect}" if effect else move


def task_words(view: View) -> str:
    """What the mover has to decide, such as `to wish a suit`."""
    return "to answer the skip or pass" if view.skip_pending else _TASKS[view.phase]


def _checked(view: View) -> View:
    if not isinstance(view, View):
        raise TypeError(f"view must be a View, as `view` makes it, not {view!r:.80}.")
    return view


def _cards(count: int) -> str:
    return plural(count, "card")


def _spell(cards: Iterable[int]) -> str:
    return ", ".join(map(action_name, cards))
