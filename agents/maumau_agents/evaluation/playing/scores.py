"""Who plays which deals, and what they have achieved there."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...players.loading.factory import AgentFactory
from . import bookkeeping as books
from .arena import Job, JobResult

LARGEST_BLOCK = 2048  # Deals. With fewer, Python's share of each step grows; more gain nothing.
SMALLEST_BLOCK = 32
BLOCKS_IF_SLOW = 16  # So that agents which may be slow spread over workers.


@dataclass(frozen=True)
class Table:
    """Some agents, who play each of these deals once in each seating."""

    agents: tuple[AgentFactory, ...]
    seatings: tuple[tuple[int, ...], ...]  # For each seat, an index into `agents`.
    deals: range

    @property
    def matches(self) -> int:
        return len(self.deals) * len(self.seatings)

    def blocks(self) -> Iterator[range]:
        """These depend on the table alone, never on the workers."""
        fewest = 1 if all(agent.quick for agent in self.agents) else BLOCKS_IF_SLOW
        blocks = max(fewest, math.ceil(len(self.deals) / LARGEST_BLOCK))
        size = max(SMALLEST_BLOCK, math.ceil(len(self.deals) / blocks))
        return (self.deals[start : start + size] for start in range(0, len(self.deals), size))


class Score:
    """What each agent of a table has achieved there."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.wins = np.zeros((len(table.agents), len(table.deals)), np.uint8)  # For each deal.
        self.tallies = np.zeros((len(table.agents), len(table.seatings[0]), books.TALLY_SIZE))

    def add(self, job: Job, outcome: JobResult) -> None:
        seating = np.array(self.table.seatings[job.seating])
        deals = np.arange(len(job.deals)) + (job.deals.start - self.table.deals.start)
        self.wins[seating[outcome.winners], deals] += 1
        self.tallies[seating, np.arange(len(seating))] += outcome.tallies
