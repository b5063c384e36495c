"""A network with a look ahead wherever it is in doubt: `search`. No version may be tuned any more.

It samples the hidden cards, leaning towards what the belief network expects of each hand. It tries
each candidate move in the same sampled games, lets the policy play on for a few choices, and has
the critic judge. Every seat in a sampled game sees its own observation only, so the look ahead
never counts on a knowledge of hidden cards.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from maumau_env import CARD_SCALE, NUM_CARDS, OBSERVATION_FIELDS, Batch, Dispatcher, Rules

from ..agent import Floats, Ints, Masks
from ..networks.agent_file import AgentFile
from ..networks.encoding import REAL_ACTIONS, REAL_CARDS
from ..networks.policy import NetworkPlayer
from ..player import CHOICE, Player, Query

MAX_EFFORT = 16_384  # Sampled games for each choice.
GAMES_AT_ONCE = 1024  # Keeps the networks' work in the processor's cache.
HOPE, TRIFLE = 1.5, 0.003  # It has hope if this many standard errors would make it lead by more.


class Tuning(NamedTuple):
    candidates: int
    doubt: float  # A candidate's logit is at most this far below the best.
    trust: float  # What one logit is worth to the critic. The policy outweighs sampling noise.
    depth: int  # Real choices, by any seat, after the candidate.
    whole_match: bool = False  # Whether the critic also judges the deal that follows a round.
    passes: int = 1  # The effort comes in parts, and a candidate that has no hope left drops out.
    # Further choices, until the searcher is to move. A critic that was trained against a fixed
    # player overrates the mover, so it is fair only to positions with the same one.
    patience: int = 0


def belief_weights(agent: AgentFile, rules: Rules, obs: Floats, masks: Masks) -> Floats:
    """What the belief network expects of the other hands, for `Batch.from_observations`."""
    features, orders = agent.encoding(obs, masks)
    logits = agent.perceptrons["belief"](features).reshape(len(obs), -1, NUM_CARDS)
    chances = 1 / (1 + np.exp(-logits.clip(-12, 12)))
    sizes = CARD_SCALE * obs[:, OBSERVATION_FIELDS["hand_sizes"]][:, 1 : rules.num_players]
    # For a hand of one card the weight is the chance itself; for a long hand, the odds.
    relabelled = chances / (1 - chances * (1 - 1 / np.maximum(sizes, 1)[..., np.newaxis]))
    weights: Floats = np.empty_like(relabelled)
    np.put_along_axis(weights, REAL_CARDS[orders][:, np.newaxis], relabelled, axis=2)
    return weights


class LookAhead(NetworkPlayer):
    """`agent` needs a critic. Without a belief network, it samples hidden cards evenly.

    The others are taken to play as the `opponent` does, or else as its own policy.
    """

    def __init__(
        self,
        agent: AgentFile,
        tuning: Tuning,
        rules: Rules,
        seed: int,
        effort: int,
        opponent: Player | None = None,
    ) -> None:
        if not 1 <= effort <= MAX_EFFORT:
            raise ValueError(f"The effort of search must be from 1 to {MAX_EFFORT}, not {effort}.")
        super().__init__(agent, rules, seed)
        self.tuning, self.effort, self._opponent = tuning, effort, opponent
        self._history = opponent.history if opponent else 0

    def _choose(self, query: Query) -> Ints:
        logits, orders = self.policy.logits(query)
        best = np.argsort(-logits, axis=1, kind="stable")[:, : self.tuning.candidates]
        doubts = logits.max(axis=1, keepdims=True) - np.take_along_axis(logits, best, axis=1)
        candidates = np.where(
            doubts < self.tuning.doubt, REAL_ACTIONS[orders[:, np.newaxis], best], CHOICE
        )
        merits = np.where(candidates == CHOICE, -np.inf, -self.tuning.trust * doubts)
        unsure = np.flatnonzero(candidates[:, 1] != CHOICE)
        merits[unsure] = self._judge(query.take(unsure), candidates[unsure], merits[unsure])
        if not np.isfinite(merits.max(axis=1)).all():
            raise ValueError("search cannot judge a position: its networks answer NaN or infinity.")
        return np.asarray(candidates[np.arange(len(merits)), merits.argmax(axis=1)])

    def _judge(self, query: Query, candidates: Ints, priors: Floats) -> Floats:
        """Each candidate's merit: its prior, and its mean worth over the sampled games."""
        merits, rows, obs = priors.copy(), np.arange(len(priors)), query.observations
        worths, weights = np.empty((*priors.shape, 0), np.float32), None
        if "belief" in self.agent.networks and len(rows):
            weights = belief_weights(self.agent, self.rules, obs, query.masks)
        while True:
            more = min(-(-self.effort // self.tuning.passes), self.effort - worths.shape[2])
            leaning = None if weights is None else weights[rows]
            worths = np.dstack([worths, self._try_out(obs[rows], leaning, candidates, more)])
            means = np.where(candidates == CHOICE, -np.inf, priors[rows] + worths.mean(axis=2))
            merits[rows], each, best = means, np.arange(len(rows)), means.argmax(axis=1)
            if worths.shape[2] == self.effort or not len(rows):
                return merits
            errors = (worths - worths[each, best, np.newaxis]).std(axis=2) / worths.shape[2] ** 0.5
            hopeful = means + HOPE * errors > means[each, best, np.newaxis] + TRIFLE
            contested, hopeful[each, best] = hopeful.any(axis=1), True
            candidates = np.where(hopeful, candidates, CHOICE)[contested]
            rows, worths = rows[contested], worths[contested]

    def _try_out(
        self, obs: Floats, weights: Floats | None, candidates: Ints, samples: int
    ) -> Floats:
        """Each candidate's worth in the same sampled games of its observation."""
        worths = np.zeros((*candidates.shape, samples), np.float32)
        step = -(-GAMES_AT_ONCE // samples)
        for first in range(0, len(candidates), step):
            rows = slice(first, first + step)
            seed = int(self._rng.integers(2**64, dtype=np.uint64))
            leaning = None if weights is None else weights[rows].repeat(samples, 0)
            worlds = Batch.from_observations(
                self.rules,
                obs[rows].repeat(samples, 0),
                seed,
                weights=leaning,
                history=self._history,
            )
            tried = np.nonzero(candidates[rows] != CHOICE)
            games = worlds.select((tried[0][:, None] * samples + np.arange(samples)).ravel())
            found = self._look_ahead(games, candidates[rows][tried].repeat(samples))
            worths[rows][tried] = found.reshape(-1, samples)
        return worths

    def _look_ahead(self, games: Batch, actions: Ints) -> Floats:
        """What this round is worth to seat 0 in each game, after these actions."""
        scores, loop = games.scores, Dispatcher(games, skip="routine", one_round=True)
        loop.step(actions)
        for step in range(self.tuning.depth + self.tuning.patience):
            seats = games.current_players
            going = loop.waiting & ((seats != 0) | (step < self.tuning.depth))
            if not len(rows := np.flatnonzero(going)):
                break
            if self._opponent and seats[rows].any():
                theirs, rows = rows[seats[rows] != 0], rows[seats[rows] == 0]
                seen = games.observe(None, theirs), games.action_masks[theirs]
                histories = games.recall(None, self._history, theirs)
                actions[theirs] = self._opponent.act_on(Query(*seen, histories))
            query = Query(games.observe(None, rows), games.action_masks[rows])
            actions[rows] = super()._choose(query)
            loop.step(actions, going)
        rows = np.flatnonzero(~games.finished if self.tuning.whole_match else loop.waiting)
        worths = _round_worth(self.rules, scores, games.scores)[:, 0]
        features, _ = self.agent.encoding(games.states(rows), games.action_masks[rows])
        values = self.agent.perceptrons["critic"](features)  # Counted from the mover.
        values -= values.mean(axis=1, keepdims=True)  # What one seat gains, the others lose.
        worths[rows] += values[np.arange(len(rows)), -games.current_players[rows]]
        return worths


def _round_worth(rules: Rules, before: Ints, after: Ints) -> Floats:
    """The reward on which the critics were trained: how far a round moves the odds of the match."""
    missing = np.maximum(rules.target_score - np.stack([before, after]), 0)
    pace = np.exp(-2.3 * np.sqrt(1 + missing / (30 * rules.num_players - 25)))
    pace = np.where((missing == 0).any(axis=2, keepdims=True), missing == 0, pace)
    odds = (pace / pace.sum(axis=2, keepdims=True)).astype(np.float32)
    return np.asarray(6 * (odds[1] - odds[0]))


def first_search(network: AgentFile, rules: Rules, seed: int, effort: int = 128) -> LookAhead:
    tuning = Tuning(candidates=3, doubt=8.0, trust=0.015, depth=4)
    return LookAhead(network, tuning, rules, seed, effort)


def second_search(network: AgentFile, rules: Rules, seed: int, effort: int = 32) -> LookAhead:
    tuning = Tuning(candidates=3, doubt=4.0, trust=0.015, depth=4, whole_match=True)
    agent = replace(network, sampled=False)
    return LookAhead(agent, tuning, rules, seed, effort)


def third_search(
    network: AgentFile,
    rules: Rules,
    seed: int,
    effort: int = 128,
    opponent: Player | None = None,
    whole_match: bool = True,
) -> LookAhead:
    tuning = Tuning(candidates=3, doubt=8.0, trust=0.01, depth=3, patience=4)
    tuning = tuning._replace(whole_match=whole_match, passes=min(1 + (effort - 1) // 16, 8))
    return LookAhead(replace(network, sampled=False), tuning, rules, seed, effort, opponent)
