"""What each move did, in words. In the past tense, "you" and any name share one grammar."""

from collections.abc import Sequence

from maumau_env import (
    CATCH,
    DRAW,
    MAU,
    MAU_MAU,
    NUM_CARDS,
    PASS,
    SUIT_NAMES,
    WISH_C,
    Game,
    Record,
    RoundResult,
    View,
    action_name,
    view,
)

from .._util.text import printable

_CALLS = {MAU: "Mau!", MAU_MAU: "Mau Mau!"}
_PASSES = {"call": "said nothing", "catch": "let it go"}


def players_of(record: Record) -> tuple[str, ...]:
    return record.players or tuple(f"player_{seat}" for seat in range(record.rules.num_players))


class Narrator:
    """Tells only what `seat` may know, or everything for `None`."""

    def __init__(self, players: Sequence[str], seat: int | None) -> None:
        names = [printable(name) for name in players]
        self.names = [
            name if names.count(name) == 1 else f"{name} {index}"
            for index, name in enumerate(names)
        ]
        self.seat = seat

    def step(self, game: Game, action: int) -> list[str]:
        """Take the action. The first line tells of it, and any others of the round it ended."""
        mover, rounds, hands_before = game.current_player, game.rounds_played, game.hands
        before = first_seats_view(game)
        game.step(action)
        result = game.last_round if game.rounds_played > rounds else None
        owner = before.turn_owner or 0
        taken = set((result.hands if result else game.hands)[owner]) - set(hands_before[owner])
        if action < NUM_CARDS:
            deed = f"played {action_name(action)}"
        elif action == DRAW:
            deed = f"drew {self._cards_taken(owner, taken)}"
        elif action == CATCH:
            deed = f"caught {self.names[owner]}, who took {self._cards_taken(owner, taken)}"
        elif action == PASS:
            deed = "missed a turn" if before.skip_pending else _PASSES.get(before.phase, "passed")
        elif action in _CALLS:
            deed = f"called {_CALLS[action]}"
        else:
            deed = f"wished {SUIT_NAMES[action - WISH_C]}"
        line = f"{self.names[mover]} {deed}"
        if result:
            return [line, *self._round_end(game, result)]
        return [line + self._change_of_order(before, first_seats_view(game))]

    def _change_of_order(self, before: View, after: View) -> str:
        if after.direction != before.direction:
            return "; play changed direction"
        if (missed := missed_seat(before, after)) is not None:
            return f"; {self.names[missed]} missed a turn"
        again = after.turn > before.turn and after.turn_owner == before.turn_owner
        return " and had another turn" if again else ""

    def _cards_taken(self, taker: int, cards: set[int]) -> str:
        if cards and self.seat in (None, taker):
            return _spell(sorted(cards))
        return count_cards(len(cards))

    def _round_end(self, game: Game, result: RoundResult) -> list[str]:
        """The hands are laid open to be counted."""
        if result.winner is None:
            return ["Nobody went out, so the cards are dealt again"]
        blocked = "blocked " if result.blocked else ""
        winner, number = self.names[result.winner], game.rounds_played
        seats = list(zip(self.names, result.hands, game.scores, strict=True))
        lines = [f"{winner} won {blocked}round {number} and scored {result.points}"]
        lines += [f"{name} still held {_spell(hand)}" for name, hand, _ in seats if hand]
        lines.append("Scores: " + ", ".join(f"{name} {score}" for name, _, score in seats))
        return [*lines, f"{winner} won the match!"] if game.is_over else lines


def missed_seat(before: View, after: View) -> int | None:
    """The seat that the step between these views passed over."""
    due = ((before.turn_owner or 0) + after.direction) % after.rules.num_players
    passed_over = after.turn > before.turn and after.turn_owner != due
    return due if passed_over and after.rules.power_of(after.top_card) != "again" else None


def first_seats_view(game: Game) -> View:
    """What seat 0 knows. Counted from there, seats have their own numbers."""
    return view(game.rules, game.observe(0), game.action_mask(0))


def _spell(actions: Sequence[int]) -> str:
    return " ".join(map(action_name, actions))


def count_cards(number: int) -> str:
    return "1 card" if number == 1 else f"{number} cards"


def call_words(call: int | None) -> str:
    return "" if call is None else _CALLS[call]
