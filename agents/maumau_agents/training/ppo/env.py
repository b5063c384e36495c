"""The matches of our PPO, each paused at the learner's next choice: rewards, opponents, starts."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maumau_env import CARD_SCALE, DRAW, PASS, POINTS_SCALE, STATE_FIELDS, Batch, Rules, as_rules

from ..._util.seeds import derive_seed
from ...play_loop import CALLER, PlayLoop
from ...players.agent import Floats, Ints
from ...players.networks.agent_file import AgentFile
from ...players.networks.policy import PolicyPlayer
from ..settings import TrainSettings
from .model import Arrays

FREE = -1  # In place of an action: the learner chooses.

# These bring a round's reward near to 1, the size that a critic learns best.
POINTS_FACTOR, PROBABILITY_FACTOR = 3, 6
STALL_PAY = 0.01  # For each choice.

MEMORY = 500  # The matches over which an opponent's win rate is averaged.
LEAST_WEIGHT = 0.05  # Even a beaten opponent is met now and then, so that it stays beaten.


class SelfPlayEnv:
    """An episode is a round, or with the reward "win" a match. A redeal pays only its cost."""

    def __init__(
        self, settings: TrainSettings, pool: "OpponentPool", seed: int, history: int
    ) -> None:
        self._reward, self._pool, rules = settings.reward, pool, as_rules(settings.rules)
        self._redeal_cost = settings.redeal_cost
        history = max([history, *(getattr(agent, "history", 0) for agent in pool.agents)])
        deals = derive_seed(seed, "training deals")
        self.batch = Batch(rules, settings.games, deals, history=history)
        self.starts = ExploringStarts(rules, settings.games, derive_seed(seed, "openings"))
        seating = pool.seating(settings.games)
        self._loop = PlayLoop(self.batch, pool.agents, seating, skip="routine", reseat=self._reseat)
        if settings.lookahead and any(each.capabilities.remembers for each in self._loop.drivers):
            raise ValueError("lookahead would mislead an opponent that has a memory.")
        self._loop.run()

    @property
    def opponents(self) -> Ints:
        """Each match's index into the pool, or `CALLER` in self-play."""
        return np.asarray(reduce(np.maximum, self._loop.seating.T))  # `max` is slow on short rows.

    def step(self, actions: Ints) -> tuple[Floats, NDArray[np.bool_]]:
        """Each seat's reward, and where an episode has ended."""
        rewards, done = self.step_in(self._loop, actions)
        self.starts.renew(self._loop.round_ended)
        return rewards, done

    def branch(self, rows: Ints) -> PlayLoop:
        """Copies of these matches, with the same opponents and the same chance, for `step_in`."""
        games, seating = self.batch.select(rows), self._loop.seating[rows]
        one_round = self._reward != "win"
        return PlayLoop(games, self._loop.drivers, seating, skip="routine", one_round=one_round)

    def step_in(
        self, loop: PlayLoop, actions: Ints, active: NDArray[np.bool_] | None = None
    ) -> tuple[Floats, NDArray[np.bool_]]:
        rules, before = self.batch.rules, loop.batch.scores
        outcome = loop.step(actions, active)
        ended, won = outcome.round_ended, outcome.winners >= 0
        costs = np.float32(self._redeal_cost) * (ended & (outcome.round_winners < 0))[:, np.newaxis]
        if self._reward == "stall":
            return np.full_like(outcome.rewards, STALL_PAY) - costs, ended
        rewards = outcome.round_points.astype(np.float32) * (POINTS_FACTOR / POINTS_SCALE)
        after = before + np.maximum(outcome.round_points, 0)
        if self._reward == "win":
            # Without haste, the changes add up to the result, and only guide the critic.
            after = loop.batch.scores
            after[won] = rules.target_score * np.eye(rules.num_players)[outcome.winners[won]]
        if self._reward != "points":
            change = win_probability(rules, after[ended]) - win_probability(rules, before[ended])
            rewards[ended] = PROBABILITY_FACTOR * change
        return rewards - costs, won if self._reward == "win" else ended

    def _reseat(self, rows: Ints) -> Ints:
        self._pool.record(self._loop.seating[rows], self.batch.scores[rows].argmax(axis=1))
        return self._pool.seating(len(rows))


def win_probability(rules: Rules, scores: Ints) -> Floats:
    """Each seat's rough chance to win the match, from the scores alone.

    A match is a race in rounds won. The root of a race's length varies about evenly, so a
    softmax of the roots is close to the exact odds; a seat at the target has won.
    """
    typical_round = 30 * rules.num_players - 25
    missing = np.maximum(rules.target_score - scores, 0)
    pace = np.exp(-2.3 * np.sqrt(1 + missing / typical_round))
    pace = np.where((missing == 0).any(axis=1, keepdims=True), missing == 0, pace)
    return np.asarray(pace / pace.sum(axis=1, keepdims=True), np.float32)


class OpponentPool:
    """Whom a learner meets besides itself: named opponents, and frozen networks.

    A league meets each in proportion to its win rate. Other runs meet all equally often.
    """

    def __init__(
        self, settings: TrainSettings, named: Sequence[Any], own: AgentFile, seed: int
    ) -> None:
        self._share = settings.pool_share if settings.self_play else 1
        self._league, self._players = settings.league, own.rules.num_players
        self._rng = np.random.default_rng(seed)
        seeds = (derive_seed(seed, slot) for slot in range(settings.pool or 0))
        self._slots = [PolicyPlayer(own, own.rules, slot_seed) for slot_seed in seeds]
        self.agents, self._named = [*named, *self._slots], len(named)
        self.members: list[AgentFile] = []
        self.win_rates = np.ones(len(self.agents))  # Recent, and over that of an equal player.

    def seating(self, matches: int) -> Ints:
        """An opponent has all seats but one. In a league it has one, as an exploiter would."""
        players, present = self._players, self._named + len(self.members)
        if not present:
            return np.full((matches, players), CALLER)
        weights = self.win_rates[:present] + LEAST_WEIGHT if self._league else np.ones(present)
        opponents = self._rng.choice(present, (matches, 1), p=weights / weights.sum())
        contested = self._rng.random((matches, 1)) < self._share
        one_seat = np.arange(players) == self._rng.integers(players, size=(matches, 1))
        return np.where(contested & (one_seat if self._league else ~one_seat), opponents, CALLER)

    def record(self, seating: Ints, winners: Ints) -> None:
        """These matches have ended."""
        contested = np.flatnonzero(seating.max(axis=1) != CALLER)
        opponents, theirs = seating[contested].max(axis=1), seating[contested] != CALLER
        results = theirs[np.arange(len(opponents)), winners[contested]] / theirs.mean(axis=1)
        matches = np.bincount(opponents, minlength=len(self.agents))
        wins = np.bincount(opponents, results, minlength=len(self.agents))
        self.win_rates = (self.win_rates * MEMORY + wins) / (MEMORY + matches)

    def admit(self, agent: AgentFile) -> None:
        """In a full pool, it takes the place of the member that wins least."""
        full = len(self.members) == len(self._slots)
        slot = int(self.win_rates[self._named :].argmin()) if full else len(self.members)
        self._slots[slot].agent = member = as_opponent(agent)
        self.members[slot : slot + 1] = [member]
        self.win_rates[self._named + slot] = 1

    def admit_when_due(self, latest: Callable[[], AgentFile], progress: float) -> None:
        """Outside a league, past selves join at even intervals, so the pool spans the whole run."""
        if not self._league and len(self.members) < int(progress * (len(self._slots) + 1)):
            self.admit(latest())

    def save(self) -> Arrays:
        files = (member.to_bytes() for member in self.members)
        pool = {f"pool/{slot}": np.frombuffer(file, np.uint8) for slot, file in enumerate(files)}
        return pool | ({"forms": self.win_rates} if self._league else {})

    def restore(self, arrays: Arrays) -> None:
        while (key := f"pool/{len(self.members)}") in arrays:
            self.admit(self._slots[0].agent.read_alike(arrays[key].tobytes(), key))
        self.win_rates = arrays.get("forms", self.win_rates).copy()


def as_opponent(agent: AgentFile) -> AgentFile:
    """Without the critic and the belief, and drawing its moves."""
    policy = {name: layers for name, layers in agent.networks.items() if name == "policy"}
    return replace(agent, networks=policy, sampled=True)


class ExploringStarts:
    """Rounds that begin with many draws, so that a learner sees the long hands it would not keep.

    Up to a random turn, each seat draws whenever it holds less than a random number of cards.
    """

    def __init__(self, rules: Rules, games: int, seed: int) -> None:
        self.share = 0.0  # Of the rounds to come.
        self._rules, self._rng = rules, np.random.default_rng(seed)
        self._turns, self._cards = np.zeros(games), np.zeros((games, rules.num_players))

    def renew(self, ended: NDArray[np.bool_]) -> None:
        rounds, deck, players = int(ended.sum()), len(self._rules.cards), self._rules.num_players
        opened = self._rng.random(rounds) < self.share
        self._turns[ended] = opened * self._rng.random(rounds) * deck * players
        # Squared, so that one long hand among short ones is common.
        self._cards[ended] = 2 + self._rng.random((rounds, players)) ** 2 * (deck - 2)

    def actions(self, states: Floats, batch: Batch) -> Ints:
        if not self._turns.any():
            return np.full(len(batch), FREE)
        turns = states[:, STATE_FIELDS["turn"].start] * self._rules.max_round_turns
        cards = states[:, STATE_FIELDS["hand_sizes"].start] * CARD_SCALE
        wanted = self._cards[np.arange(len(batch)), batch.current_players]
        masks = batch.action_masks
        drawing = np.where(masks[:, DRAW], DRAW, np.where(masks[:, PASS], PASS, FREE))
        return np.where((turns < self._turns) & (cards < wanted), drawing, FREE)
