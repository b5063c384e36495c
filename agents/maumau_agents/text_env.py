"""A match as a conversation, for training a language model."""

import string
from typing import Any, Literal, get_args

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from maumau_env import (
    Game,
    IllegalAction,
    RulesLike,
    action_name,
    as_seed,
    event_name,
    forfeit_rewards,
    forfeit_winner,
    in_range,
    view,
)

from ._util.seeds import derive_seed
from .analysis.review.guide import GuideLike, as_guide, checked_samples
from .envs.episodes import driver_for
from .play_loop import Isolation
from .players.llm import (
    UnusableReply,
    build_prompt,
    complaint,
    find_move,
    introduction,
    narrate,
    seat_name,
)
from .players.loading.factory import AgentLike, rules_for

TextReward = Literal["win", "points", "advantage"]
OnInvalid = Literal["retry", "forfeit", "random", "raise"]

RETRIES = 2
UNUSABLE = -1.0  # The advantage of an unusable reply. No move can lose more.
MAX_DEALS = 1000  # In search of one that offers a choice.
_ROW = np.zeros(1, np.int64)


class TextEnv(gymnasium.Env[str, str]):
    """One match as a conversation: `reset` and `step` give texts, and `step` takes a reply.

    The first text has the rules and the position, and each later one only what is new. Forced moves
    are made for the model. `info` has the `seat` that is asked, its `legal_moves`, every seat's
    `rewards`, the episode's `replies` and `unusable_replies`, and at the end the `winner` and
    whether the seat has `won`.

    Args:
        rules: By default those of the opponent's training, or the standard game.
        opponent: Any agent, for all the other seats. With `None`, every seat is the caller's.
        reward: `"win"`, `"points"`, or `"advantage"`: for each move 0 or less, minus the chance to
            win that it loses beside the best move, judged from what the seat sees.
        on_invalid: What an unusable reply gets: `"retry"` (twice, and then it forfeits),
            `"forfeit"`, a `"random"` move, or `"raise"`. Its advantage is -1.
        seat: The model's seat against an opponent. By default it is drawn for each match.
        guide: Who judges the advantage: an agent, or another environment's `guide`. By default
            that of `review`.
        samples: The games that the guide samples for a position.
        move_seconds: A bot's time for one choice, by default a minute.
        in_process: Run bot files in this process and without a limit, for a debugger.

    Examples:
        >>> env = TextEnv("prsi", opponent="greedy")
        >>> text, info = env.reset(seed=0)
        >>> while info["legal_moves"]:
        ...     text, reward, terminated, _, info = env.step("Move: " + info["legal_moves"][0])
        >>> terminated, reward == (1 if info["won"] else -1)
        (True, True)
    """

    _counts: dict[str, int]
    _failures: int  # Unusable replies in a row.
    _unpaid: NDArray[np.float64]  # By seat, since the last step.
    _chances: dict[int, float]  # The guide's, by move, once it has been asked about this position.

    def __init__(
        self,
        rules: RulesLike = None,
        opponent: AgentLike | None = "builtin:greedy",
        reward: TextReward = "win",
        *,
        on_invalid: OnInvalid = "retry",
        seat: int | None = None,
        guide: GuideLike = None,
        samples: int | None = None,
        move_seconds: float | None = None,
        in_process: bool = False,
    ) -> None:
        for name, value, kind in (
            ("reward", reward, TextReward),
            ("on_invalid", on_invalid, OnInvalid),
        ):
            if value not in get_args(kind):
                raise ValueError(f"{name} must be one of {get_args(kind)}, not {value!r:.80}.")
        if reward != "advantage" and not (guide is None and samples is None):
            raise ValueError('guide and samples need reward="advantage".')
        if opponent is None and seat is not None:
            raise ValueError("Without an opponent every seat is the caller's, so leave out seat.")
        self.rules = rules = rules_for([] if opponent is None else [opponent], rules)
        self.reward, self.on_invalid, self._samples = reward, on_invalid, checked_samples(samples)
        last_seat = rules.num_players - 1
        self._fixed_seat = None if seat is None else in_range("seat", seat, 0, last_seat)
        isolation = Isolation(move_seconds, in_process)
        self.guide = as_guide(guide, rules, 0, isolation) if reward == "advantage" else None
        self._opponent = None if opponent is None else driver_for(opponent, rules, 0, isolation)
        self.observation_space = gymnasium.spaces.Text(2**20, charset=string.printable)
        self.action_space = gymnasium.spaces.Text(2**20, min_length=0, charset=string.printable)
        self._waiting = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        """Deal `Game(rules, seed=seed)`, or another match if that one offers no choice."""
        if options:
            raise ValueError(f"TextEnv takes no options, not {options!r:.80}.")
        self._waiting, seed = False, None if seed is None else as_seed(seed)
        super().reset(seed=seed)
        for _ in range(MAX_DEALS):
            self._deal(int(self.np_random.integers(2**63)) if seed is None else seed)
            if not self.game.is_over:
                return self._ask(), self._info()
            seed = None
        raise ValueError(f"Under these rules, none of {MAX_DEALS} matches offered a choice.")

    def step(self, action: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        """Take the reply of `info["seat"]`. The reward is that seat's; the text, the next one's."""
        legal, seat, winner = self._legal(), self._seat, None
        self._counts["replies"] += 1
        try:
            move, text = find_move(action, legal), ""
        except UnusableReply as reason:
            self._counts["unusable_replies"] += 1
            if self.on_invalid == "raise":
                raise
            move, text = None, complaint(reason, legal)
        self._failures = self._failures + 1 if move is None else 0
        if self.guide:
            self._unpaid[seat] += self._advantage(move)

        if move is not None or self.on_invalid == "random":
            self._waiting = False  # If the opponent fails, the model must not take over its turn.
            if move is None:
                self._play(int(self.np_random.choice(legal)))
            else:
                self._play(move, named=True)
            winner = self.game.winner
            text = self._ask() if winner is None else self._news[seat].outcome()
        elif self.on_invalid == "forfeit" or self._failures > RETRIES:
            self._waiting, winner = False, forfeit_winner(self.game.scores, [seat])
            text = "That reply cannot be used, so you forfeit the match."
            if self.reward != "advantage":
                self._unpaid += forfeit_rewards(self.rules, self.reward, seat)

        paid, self._unpaid = self._unpaid.tolist(), np.zeros(self.rules.num_players)
        ending = {} if winner is None else {"winner": winner, "won": winner == seat}
        return text, paid[seat], bool(ending), False, self._info() | {"rewards": paid} | ending

    def judge(self, reply: str) -> float:
        """The advantage that `step` would pay, with no move made, so that replies can compete."""
        try:
            return self._advantage(find_move(reply, self._legal()))
        except UnusableReply:
            return self._advantage(None)

    def close(self) -> None:
        if self._opponent:
            self._opponent.close()

    def _legal(self) -> list[int]:
        if not self._waiting:
            raise ResetNeeded("Call reset() first, and again once a match has ended or failed.")
        return self.game.legal_actions()

    def _advantage(self, move: int | None) -> float:
        if not self.guide:
            raise ValueError('Only reward="advantage" has a guide to judge a reply.')
        if move is None:
            return UNUSABLE
        if not self._chances:
            seen = self.game.observe(self._seat), self.game.action_mask(self._seat)
            self._chances = self.guide.advise(*seen, self._samples).chances
        return self._chances[move] - max(self._chances.values())

    def _deal(self, seed: int) -> None:
        self.game, players = Game(self.rules, seed), self.rules.num_players
        seats = [*range(players)]
        if self._opponent:
            drawn = int(self.np_random.integers(players))
            seats = [drawn if self._fixed_seat is None else self._fixed_seat]
            self._opponent.seed(derive_seed(seed, "opponent"))
            self._opponent.reset(_ROW, np.isin(range(players), seats, invert=True))
        self._news = {seat: _News(self.game, seat) for seat in seats}
        self._unpaid, self._failures = np.zeros(players), 0
        self._counts = {"replies": 0, "unusable_replies": 0}
        self._play(self._move_without_model())

    def _play(self, move: int | None, named: bool = False) -> None:
        """Make this move and those that follow, up to the model's next choice."""
        game = self.game
        while move is not None:
            mover, rounds = game.current_player, game.rounds_played
            game.step(move)
            round_ended = game.rounds_played > rounds
            for seat, news in self._news.items():
                news.follow(mover, move, round_ended, known=named and seat == mover)
            if round_ended and self.reward != "advantage":
                self._unpaid += game.round_rewards(self.reward)
            if self._opponent:
                self._opponent.watch(_ROW, np.array([mover]), np.array([move]))
            move, named = self._move_without_model(), False

    def _move_without_model(self) -> int | None:
        game, seat, legal = self.game, self.game.current_player, self.game.legal_actions()
        if len(legal) == 1:
            return legal[0]
        if not legal or seat in self._news or not self._opponent:
            return None
        seen = game.observe(seat)[np.newaxis], game.action_mask(seat)[np.newaxis]
        length = self._opponent.history
        history = game.recall(seat, length)[np.newaxis] if length else None
        move = int(self._opponent.act(_ROW, seat, *seen, None, history)[0])
        if move not in legal:  # The game's own words would name the seat otherwise, and its cards.
            place = (seat - min(self._news)) % self.rules.num_players
            raise IllegalAction(f"The opponent {seat_name(place)} chose an illegal action.")
        return move

    def _ask(self) -> str:
        self._seat, self._waiting = self.game.current_player, True
        self._chances = {}
        return self._news[self._seat].prompt()

    def _info(self) -> dict[str, Any]:
        legal = self.game.legal_actions() if self._waiting else []
        return {"seat": self._seat, "legal_moves": [*map(action_name, legal)], **self._counts}


class _News:
    """What one seat has seen and not been told yet. The game forgets a round at the next deal."""

    def __init__(self, game: Game, seat: int) -> None:
        self._game, self._seat, self._first = game, seat, True
        self._past_rounds: list[str] = []
        self._followed, self._room = 0, 64  # This round's events, and a length that holds them.
        self._events = self._fresh_events()

    def follow(self, mover: int, move: int, round_ended: bool, known: bool) -> None:
        """A move is `known` to the seat that has just named it."""
        if not round_ended:
            self._events += self._fresh_events()[known:]
            return
        names = [*map(event_name, self._events)]
        if not known:
            names.append(f"seat +{self._place(mover)} plays {action_name(move)}")
        self._past_rounds.append(f"{narrate(names)} {self._result()}".strip())
        self._followed = 0
        self._events = [] if self._game.is_over else self._fresh_events()

    def prompt(self) -> str:
        game, seat = self._game, self._seat
        position = view(game.rules, game.observe(seat), game.action_mask(seat))
        lines = [introduction(game.rules)] if self._first else []
        lines += [*self._past_rounds, build_prompt(position, self._events, first=False)]
        self._first, self._past_rounds, self._events = False, [], []
        return "\n".join(lines)

    def outcome(self) -> str:
        return "\n".join(self._past_rounds)

    def _fresh_events(self) -> list[int]:
        while (events := self._game.recall(self._seat, self._room))[0]:
            self._room *= 2
        fresh: list[int] = events[events != 0][self._followed :].tolist()
        self._followed += len(fresh)
        return fresh

    def _result(self) -> str:
        ended = self._game.last_round
        if not ended or ended.winner is None:
            return "Nobody is out, so the cards are dealt again."
        place = self._place(ended.winner)
        wins = f"{seat_name(place)} {'wins' if place else 'win'} the"
        return f"{wins} match." if self._game.is_over else f"{wins} round: {ended.points} points."

    def _place(self, seat: int) -> int:
        return (seat - self._seat) % self._game.rules.num_players
