"""The rules in force as plain sentences. Only what can happen at that table is mentioned.

A language model reads them in every episode, so each word costs.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from ._util.text import plural
from .cards import RANK_NAMES, SUIT_NAMES

_RANK_WORDS = dict(
    zip(RANK_NAMES, ("7", "8", "9", "10", "Jack", "Queen", "King", "Ace"), strict=True)
)
_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven")


def sentences(rules: Any) -> Iterator[str]:
    """`rules` is a `Rules`, whose module imports this one."""
    wild = a_rank(rules.wild_rank) if rules.wild_rank in rules.ranks else None
    yield from _deal(rules)
    yield from _turn(rules)
    yield from _powers(rules, wild)
    yield from _calls(rules, wild)
    yield from _score(rules, wild)


def a_rank(name: str) -> str:
    """A rank with its article: `a Jack`, `an 8`."""
    return f"{'an' if name in ('8', 'A') else 'a'} {_RANK_WORDS[name]}"


def _times(number: int) -> str:
    return {1: "once", 2: "twice"}.get(number, f"{number} times")


def _deal(rules: Any) -> Iterator[str]:
    ranks = "7 to Ace" if rules.ranks == RANK_NAMES else _and([*map(_RANK_WORDS.get, rules.ranks)])
    suits = "four suits" if rules.num_suits == 4 else _and(SUIT_NAMES[: rules.num_suits])
    yield _sentence(
        f"{_NUMBERS[rules.num_players]} players get {_cards(rules.hand_size)} each from a deck "
        f"of {len(rules.cards)}: {ranks} in {suits}"
    )
    if rules.start_card_acts:
        yield "The turned-up card acts as the dealer's play."


def _turn(rules: Any) -> Iterator[str]:
    draw = "or draw one card" if rules.free_draw else "and draw one card only if none fits"
    yield f"Match the suit in force or the top card's rank, {draw}."
    if rules.play_drawn:
        yield f"A drawn card that fits {'may' if rules.free_draw else 'must'} be played at once."
    else:
        yield "Drawing ends the turn."
    yield (
        "Discards under the top card are shuffled to refill an empty stock. "
        "If too few, draw those; if none, play or else pass."
    )
    if rules.free_draw and rules.free_stocks:
        then = ", and play a drawn card that fits" if rules.play_drawn else ""
        yield (
            f"Once the stock runs out {_times(rules.free_stocks)} in a round, the endgame begins: "
            f"draw only if no card fits{then}."
        )


def _powers(rules: Any, wild: str | None) -> Iterator[str]:
    if rules.seven_draws and "7" in rules.ranks:
        answer = ", or pass the debt on with another 7" if rules.stack_sevens else ""
        debt = f"A 7 makes the next player draw {_cards(rules.seven_draws)}{answer}."
        if rules.play_after_debt:
            yield f"{debt} The turn then goes on."
        else:  # Where every draw ends the turn, that has been said.
            yield f"{debt} Drawing ends that turn." if rules.play_drawn else debt
    if rules.skip_rank in rules.ranks:
        answer = ", who may pass the skip on with another" if rules.counter_skip else ""
        yield _sentence(f"{a_rank(rules.skip_rank)} skips the next player{answer}")
    if rules.nine_reverses and "9" in rules.ranks and rules.num_players > 2:
        yield "A 9 reverses the direction of play."
    if rules.again_rank in rules.ranks:
        yield _sentence(f"{a_rank(rules.again_rank)} gives its player another turn")
    if wild:
        but = "" if rules.jack_on_jack else f" but {wild}"
        yield _sentence(f"{wild} fits on any card{but}, and wishes a suit")
        if threats := _threats(rules):
            yield f"It is no answer to {' or '.join(threats)}."


def _threats(rules: Any) -> list[str]:
    """What only a card of the same rank can answer."""
    debt = ["a 7"] if rules.seven_draws and "7" in rules.ranks else []
    return [*debt, "a skip"] if rules.counter_skip and rules.skip_rank in rules.ranks else debt


def _calls(rules: Any, wild: str | None) -> Iterator[str]:
    if not rules.mau_calls:
        return
    calls = f"Mau, or Mau Mau if it is {wild}" if wild else "Mau"
    if rules.auto_calls:
        yield f"A last card is announced for its holder: {calls}."
    else:
        slip = f"stays silent, or goes out on {wild} without Mau Mau," if wild else "stays silent"
        yield f"With one card left, call {calls}."
        yield f"Whoever {slip} can be caught, and takes two cards."


def _score(rules: Any, wild: str | None) -> Iterator[str]:
    if rules.target_score == 1:
        yield "The first player with no cards wins the match."
    else:
        doubled = f", doubled after {wild}" if wild and rules.jack_finish_doubles else ""
        yield (
            f"The first player with no cards scores the other hands{doubled}, "
            f"and {rules.target_score:,} points win the match."
        )
    turns = plural(rules.max_round_turns, "turn")
    worth = {_RANK_WORDS[name]: rules.card_points[RANK_NAMES.index(name)] for name in rules.ranks}
    alike = len(set(worth.values())) == 1
    best_hand = "the smallest hand" if alike else "the hand with the fewest points"
    if rules.max_redeals:
        yield (
            f"After {turns} a round is dealt again, at most {_times(rules.max_redeals)} a match; "
            f"then {best_hand} wins the round."
        )
    else:
        yield f"After {turns}, {best_hand} wins the round."
    if not alike:
        yield f"Points: {', '.join(f'{rank} = {points}' for rank, points in worth.items())}."
    elif rules.target_score > 1:
        yield f"Every card counts {max(worth.values())}."


def _cards(number: int) -> str:
    return "one card" if number == 1 else f"{_NUMBERS[number]} cards"


def _and(words: Sequence[Any]) -> str:
    return f"{', '.join(words[:-1])} and {words[-1]}" if words[1:] else str(words[0])


def _sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}."
