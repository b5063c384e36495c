"""What each move did, in words. In the past tense, "you" and any name share one grammar."""

from collections.abc import Iterator, Sequence

from maumau_env import (
    CATCH,
    DRAW,
    MAU,
    NUM_CARDS,
    PASS,
    SUIT_NAMES,
    WISH_C,
    Game,
    Record,
    RoundResult,
    Rules,
    View,
    action_name,
    action_words,
    view,
)
from maumau_env._util.text import default_name, plural, printable

_PASSES = {
    "turn": "passed: no card fitted, and none was left to draw",
    "drawn": "kept the card",
    "call": "said nothing",
    "catch": "let it go",
}
_ENDGAME = "draw only if no card fits"


def players_of(record: Record) -> tuple[str, ...]:
    return record.players or tuple(map(default_name, range(record.rules.num_players)))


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
        before, rounds, mover = first_seats_view(game), game.rounds_played, game.current_player
        owner, forced = before.turn_owner or 0, len(game.legal_actions()) == 1
        held = game.hands[owner]
        game.step(action)
        result = game.last_round if game.rounds_played > rounds else None
        taken = sorted(set((result.hands if result else game.hands)[owner]) - set(held))
        cards = _spell(taken) if taken and self._knows(owner) else plural(len(taken), "card")
        if action < NUM_CARDS:
            deed = f"played {action_name(action)}"
        elif action == DRAW and len(taken) < before.debt:
            deed = f"owed {before.debt} and drew {cards}, as no more were left"
        elif action == DRAW:
            deed = f"drew {cards}"
        elif action == CATCH:
            offender = self.names[owner]
            deed = f"caught {offender} not calling {missed_call(before)}; {offender} took {cards}"
        elif action == PASS:
            deed = _pass_words(before, forced and self._knows(mover))
        elif action >= MAU:
            deed = f"called {action_words(action)}"
        else:
            deed = f"wished {SUIT_NAMES[action - WISH_C]}"
        parts = [f"{self.names[mover]} {deed}"]
        if len(taken) > before.stock_size:
            parts.append("the discards were reshuffled")
        if result:
            return ["; ".join(parts), *self._round_end(game, result)]
        return ["; ".join([*parts, *self._consequences(before, first_seats_view(game))])]

    def _knows(self, seat: int) -> bool:
        return self.seat in (None, seat)

    def _consequences(self, before: View, after: View) -> Iterator[str]:
        if after.direction != before.direction:
            yield "play changed direction"
        elif (missed := missed_seat(before, after)) is not None:
            yield f"{self.names[missed]} missed a turn"
        elif after.turn > before.turn and after.turn_owner == before.turn_owner:
            yield f"{self.names[after.turn_owner or 0]} had another turn"
        if after.endgame and not before.endgame and after.rules.free_draw:
            yield f"the endgame began: {_ENDGAME}"

    def _round_end(self, game: Game, result: RoundResult) -> Iterator[str]:
        """The hands are laid open to be counted."""
        yield self._verdict(game.rules, result)
        held = points_held(game.rules, result)
        for name, hand, points in zip(self.names, result.hands, held, strict=True):
            if hand:
                yield f"{name} still held {_spell(hand)}, worth {points}"
        scores = zip(self.names, game.scores, strict=True)
        listed = ", ".join(f"{name} {score}" for name, score in scores)
        yield f"Scores after round {game.rounds_played}: {listed}"
        if game.winner is not None:
            yield f"{self.names[game.winner]} won the match!"

    def _verdict(self, rules: Rules, result: RoundResult) -> str:
        """Who won the round, why, and how the score was made."""
        blocked = f"Nobody went out by turn {rules.max_round_turns:,}"
        if result.winner is None:
            return f"{blocked}, so nobody scores and the cards are dealt again"
        winner, others = self.names[result.winner], points_held(rules, result)
        own = others.pop(result.winner)
        if result.points > sum(others):
            rank = rank_word(result.last_card)
            sources = f"{' + '.join(map(str, others))}, doubled for the {rank}"
        elif len(others) > 1:
            sources = f"{' + '.join(map(str, others))} from the other hands"
        else:
            sources = "the points in the other hand"
        scored = f"scored {result.points} ({sources})"
        if not result.blocked:
            return f"{winner} went out and {scored}"
        if rules.max_redeals:
            blocked += ", and the match has no redeal left"
        tie = "; a tie goes to the first from the dealer's left" if own in others else ""
        return f"{blocked}. With the fewest points in hand ({own}{tie}), {winner} {scored}"


def _pass_words(before: View, forced: bool) -> str:
    """Whether it was `forced` tells of the hand, so only a seat that knows the hand may hear it."""
    if before.skip_pending:
        return "missed a turn, with no card to pass the skip on" if forced else "missed a turn"
    if before.phase == "drawn" and forced:
        return "passed, as the drawn card did not fit"
    return _PASSES[before.phase]


def endgame_words(public: View) -> str:
    """How near the endgame is, or what it changes. Empty under rules where it changes nothing."""
    if public.rules.free_stocks is None or not public.rules.free_draw:
        return ""
    if public.endgame:
        return f"Endgame: {_ENDGAME}"
    left = public.rules.free_stocks - public.run_outs
    if left > 1:
        return f"Endgame once the stock runs out {left} more times"
    return "Endgame once the stock runs out" if left else "Endgame from the next turn"


def missed_call(public: View) -> str:
    """In the phase `catch`, what the offender should have said."""
    return "Mau" if public.hand_sizes[public.turn_owner or 0] else "Mau Mau"


def missed_seat(before: View, after: View) -> int | None:
    """The seat that the step between these views passed over."""
    due = ((before.turn_owner or 0) + after.direction) % after.rules.num_players
    passed_over = after.turn > before.turn and after.turn_owner != due
    return due if passed_over and after.rules.power_of(after.top_card) != "again" else None


def points_held(rules: Rules, result: RoundResult) -> list[int]:
    return [sum(map(rules.points_of, hand)) for hand in result.hands]


def first_seats_view(game: Game) -> View:
    """What seat 0 knows. Counted from there, seats have their own numbers."""
    return view(game.rules, game.observe(0), game.action_mask(0))


def _spell(actions: Sequence[int]) -> str:
    return " ".join(map(action_name, actions))


def rank_word(card: int) -> str:
    return action_words(card).partition(" of ")[0]


def call_words(call: int | None) -> str:
    return "" if call is None else action_words(call)
