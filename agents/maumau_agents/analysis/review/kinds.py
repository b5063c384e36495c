"""What kind of mistake a move is, in plain words, beside the better move."""

from maumau_env import (
    CATCH,
    DRAW,
    MAU,
    NUM_CARDS,
    PASS,
    WISH_C,
    Rules,
    View,
    action_words,
    rank_of,
    suit_of,
)


def kind_of(seen: View, played: int, better: int) -> str:
    """A phrase that follows the player's name. What the move did counts before what was better,
    so that one habit stays one kind."""
    if seen.phase == "call":
        return _call(played, better)
    if seen.phase == "catch":
        return "catches where letting it go is better" if played == CATCH else "misses a catch"
    if seen.phase == "wish":
        return _wish(seen, played - WISH_C, better - WISH_C)
    if played >= NUM_CARDS:
        return _no_card(seen, better)
    if better >= NUM_CARDS and (seen.debt or seen.skip_pending):
        return f"answers with {_rank(played)} where keeping it is better"
    if seen.phase == "drawn":
        what = _rank(played) if _power(seen.rules, played) else "a card"
        return f"plays {what} just drawn where keeping it is better"
    return _card(seen, played, better)


def _call(played: int, better: int) -> str:
    if played == PASS:
        return "does not call its last card"
    if better == PASS:
        return "calls where silence is better"
    return "calls Mau where Mau Mau is due" if played == MAU else "calls Mau Mau in place of Mau"


def _wish(seen: View, suit: int, better: int) -> str:
    held, other = _length(seen, suit), _length(seen, better)
    if not held and any(_length(seen, each) for each in range(4)):
        return "wishes a suit that it does not hold"
    if held == other:
        return "wishes the worse of two suits of equal length"
    if held < other:
        return "wishes a shorter suit where a longer one is better"
    return "wishes a longer suit where a shorter one is better"


def _no_card(seen: View, better: int) -> str:
    if seen.debt:
        return f"takes the cards owed though it could answer with {_rank(better)}"
    if seen.skip_pending:
        return f"misses a turn though it could answer with {_rank(better)}"
    if seen.phase == "drawn":
        return "keeps a drawn card that fits"
    if not _fits_without_wild(seen):
        return f"draws to save {_rank(better)}"
    return "draws although a card fits"


def _card(seen: View, card: int, better: int) -> str:
    rules = seen.rules
    if _power(rules, card) == "wild" and _fits_without_wild(seen):
        return f"plays {_rank(card)} while another card fits"
    if better == DRAW:
        return f"plays {_rank(card) if _power(rules, card) else 'a card'} where drawing is better"
    if rank_of(card) == rank_of(better):
        return "picks the worse suit of two cards of one rank"
    if _power(rules, card):
        return f"plays {_rank(card)} where another card is better"
    if _power(rules, better):
        return f"holds back {_rank(better)} that it should play"
    if suit_of(card) != suit_of(better):
        if suit_of(card) == seen.suit:
            return "follows suit where changing it is better"
        return "changes the suit where following it is better"
    if rules.points_of(card) < rules.points_of(better):
        return "sheds a cheap card before a dear one"
    return "picks the worse of two plain cards of one suit"


def _power(rules: Rules, card: int) -> str | None:
    power = rules.power_of(card)
    return None if power == "reverse" and rules.num_players == 2 else power


def _fits_without_wild(seen: View) -> bool:
    cards = (action for action in seen.legal_actions if action < NUM_CARDS)
    return any(seen.rules.power_of(card) != "wild" for card in cards)


def _length(seen: View, suit: int) -> int:
    """A wild card fits anywhere, so it counts for no suit."""
    return sum(suit_of(card) == suit and seen.rules.power_of(card) != "wild" for card in seen.hand)


def _rank(card: int) -> str:
    rank = action_words(card).partition(" of ")[0]
    return f"{'an' if rank in ('8', 'Ace') else 'a'} {rank}"
