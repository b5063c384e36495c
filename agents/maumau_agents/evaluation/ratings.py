"""Ratings, and the circles that no rating can show.

In Luce's model a seat wins in proportion to its strength. With two seats it is Bradley-Terry.
"""

import math
from collections import deque
from collections.abc import Sequence
from statistics import NormalDist
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._util.stats import Z
from .metrics import Result

Array: TypeAlias = NDArray[np.float64]

ELO = 400 / math.log(10)  # Points for each unit of log strength.
RESAMPLES = 1000
IMAGINED_DEALS = 0.5  # That each agent wins from every seat, so that no rating is infinite.
# Among equal agents, each may seem to beat this many others by luck. Then hardly a circle closes.
LUCKY_WINS = 0.2


def rate(
    seats: Array, deals: Sequence[NDArray[np.uint8]], anchor: int, seed: int
) -> tuple[Array, Array]:
    """Each agent's Elo rating, and the ends of its 95% interval, with the anchor at zero.

    `seats[t, a]` is the number of seats that agent `a` has at table `t`. `deals[t]` has a row for
    each agent present there, in order, with its wins in each deal.
    """
    tables, agents, counts, wins = _kinds_of_deal(seats, deals)

    def total(weights: Array) -> Array:
        cells = (tables[:, np.newaxis] * seats.shape[1] + agents).ravel()
        won = np.bincount(cells, (weights[:, np.newaxis] * wins).ravel(), seats.size)
        return won.reshape(seats.shape).astype(np.float64)

    best = fit(seats, total(counts), anchor, np.zeros(seats.shape[1]))
    # Rubin's Bayesian bootstrap: each deal gets an exponential weight, so a kind of deal a gamma.
    # Unlike plain resampling, it leaves a doubt about an agent that never won.
    generator = np.random.default_rng(seed)
    samples = [
        fit(seats, total(generator.gamma(counts) + 1e-6 * counts), anchor, best)
        for _ in range(RESAMPLES)
    ]
    return ELO * best, ELO * np.quantile(samples, (0.025, 0.975), axis=0).T


def _kinds_of_deal(
    seats: Array, deals: Sequence[NDArray[np.uint8]]
) -> tuple[NDArray[np.int64], NDArray[np.int64], Array, Array]:
    """For each way in which a deal went: its table, the agents, how often, and their wins."""
    parts = []
    visits = np.count_nonzero(seats, axis=0)
    for table, wins in enumerate(deals):
        present = np.flatnonzero(seats[table])
        real, counts = np.unique(wins, axis=1, return_counts=True)
        kinds = np.vstack([real.T, int(real[:, 0].sum()) * np.eye(len(present))])
        weights = np.concatenate([counts, IMAGINED_DEALS / visits[present]])
        parts.append(
            (np.full(len(kinds), table), np.tile(present, (len(kinds), 1)), weights, kinds)
        )
    tables, agents, weights, kinds = map(np.concatenate, zip(*parts, strict=True))
    return tables, agents, weights, kinds


def fit(seats: Array, wins: Array, anchor: int, start: Array) -> Array:
    """The likeliest log strengths, by Newton's method."""
    strengths, free = start.copy(), np.arange(len(start)) != anchor
    matches = wins.sum(axis=1, keepdims=True)
    for _ in range(500):
        shares = seats * np.exp(strengths)
        shares /= shares.sum(axis=1, keepdims=True)
        expected = matches * shares
        curvature = np.diag(expected.sum(axis=0)) - expected.T @ shares
        step = np.linalg.solve(curvature[free][:, free], (wins - expected).sum(axis=0)[free])
        reach = float(np.ptp([0, *step]))
        if reach < 1e-5:
            break
        strengths[free] += step * math.log1p(reach) / reach  # So damped, it cannot overshoot.
    return strengths


def circles_in(results: Sequence[Result]) -> list[tuple[str, ...]]:
    """Each agent of one clearly beats the next, and the last the first.

    Every agent that is part of a circle is in one of these, and they are as short as can be.
    """
    beaten = _clearly_beaten(results)
    circles: list[tuple[str, ...]] = []
    for circle in sorted(filter(None, (_shortest(agent, beaten) for agent in beaten)), key=len):
        if not any(circle[0] in known for known in circles):
            circles.append(circle)
    return circles


def _clearly_beaten(results: Sequence[Result]) -> dict[str, list[str]]:
    """Where two met, the interval of the one lies above that of the other."""
    by_pair = {(result.agent, result.opponent): result for result in results}
    beaten: dict[str, list[str]] = {result.agent: [] for result in results}
    for (agent, opponent), ours in by_pair.items():
        theirs = by_pair[opponent, agent]
        doubt = ours.win_rate - ours.ci95[0] + theirs.ci95[1] - theirs.win_rate
        widening = max(1, -NormalDist().inv_cdf(LUCKY_WINS / len(beaten)) / Z)
        if ours.win_rate - theirs.win_rate > widening * max(doubt, 0):
            beaten[agent].append(opponent)
    return beaten


def _shortest(start: str, beaten: dict[str, list[str]]) -> tuple[str, ...]:
    paths: deque[tuple[str, ...]] = deque([(start,)])
    reached = {start}
    while paths:
        path = paths.popleft()
        if start in beaten[path[-1]]:
            return path
        paths.extend((*path, agent) for agent in beaten[path[-1]] if agent not in reached)
        reached.update(beaten[path[-1]])
    return ()
