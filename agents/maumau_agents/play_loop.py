"""Agents in the seats of a batch. `Dispatcher` decides who is asked when; this does the asking."""

import numbers
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from maumau_env import CALLER, Batch, Dispatcher, Question, Rules, Skip, as_seed

from ._util.seeds import derive_seed
from .players.adapters import is_agent, tell_rules
from .players.agent import Agent, Histories, Ints
from .players.driver import Driver
from .players.errors import BotError
from .players.isolation import MOVE_SECONDS, ProgramPlayer, ServerPlayer
from .players.isolation.process import reuse_processes
from .players.loading.factory import AgentFactory, AgentLike, make_agent

__all__ = ["CALLER", "Isolation", "PlayLoop", "open_driver", "reuse_processes"]

MAX_MOVE_SECONDS = 86_400


@dataclass(frozen=True)
class Isolation:
    """Where users' bots run, and their time for one choice: `None` is a minute."""

    move_seconds: float | None = None
    in_process: bool = False  # For a debugger. Only a command is then held to the limit.

    def __post_init__(self) -> None:
        seconds: object = self.move_seconds
        if seconds is None:
            return
        if isinstance(seconds, bool) or not isinstance(seconds, numbers.Real):
            raise TypeError(f"move_seconds must be a number, not {seconds!r}.")
        if not 0 < float(seconds) <= MAX_MOVE_SECONDS:
            raise ValueError(
                f"move_seconds must be above 0 and at most {MAX_MOVE_SECONDS:,}, not {seconds}."
            )
        object.__setattr__(self, "move_seconds", float(seconds))

    def separates(self, factory: AgentFactory) -> bool:
        """Whether a Python bot gets a process: named code does, and an object given a limit."""
        limited = self.move_seconds is not None and not (factory.builtin or factory.quick)
        return not self.in_process and (factory.named_code or limited)


def open_driver(
    factory: AgentFactory,
    rules: Rules,
    seed: int,
    isolation: Isolation = Isolation(),
    skip: Skip | None = None,
) -> Driver:
    """Make the agent where it belongs, ready for a `PlayLoop`. Close the driver after use."""
    seconds = max(isolation.move_seconds or MOVE_SECONDS, factory.least_seconds)
    agent: Agent
    if factory.command:
        agent = ProgramPlayer(factory.command, factory.name, rules, seed, seconds)
    elif isolation.separates(factory):
        agent = ServerPlayer(factory.make, factory.name, rules, seed, seconds)
    else:
        try:
            agent = factory.make(rules, seed)
        except BotError as error:  # The factory may have been given another name.
            raise BotError(factory.name, error.reason) from error.__cause__
    return Driver(agent, rules, factory.name, skip)


class PlayLoop(Dispatcher):
    """Seats agents at a `Batch`, and plays each game on to the caller's next real choice.

    Args:
        batch: The games.
        agents: Anything that `make_agent` takes. Their errors are passed on.
        seating: For each seat an index into `agents`, or `CALLER`: one value for all seats, one
            for each, or a row for each game.
        seed: For the agents that the loop makes from names, paths, functions and classes.
        reseat: Gives the next seating of the rows whose matches have just ended.
        on_step: Hears `(rows, movers, actions)` after every move.
        **options: Those of `Dispatcher`: `skip`, `record`, `one_round`, `lockstep`, `rng_keys`.

    Examples:
        >>> batch = Batch(num_games=4, seed=0)
        >>> loop = PlayLoop(batch, ["greedy"], [CALLER, 0], seed=0)
        >>> loop.run()
        >>> outcome = loop.step(batch.random_actions())
        >>> outcome.rewards.shape, batch.current_players.tolist()
        ((4, 2), [0, 0, 0, 0])
    """

    def __init__(
        self,
        batch: Batch,
        agents: Iterable[AgentLike | Driver] = (),
        seating: ArrayLike = CALLER,
        *,
        seed: int | None = None,
        reseat: Callable[[Ints], ArrayLike] | None = None,
        on_step: Callable[[Ints, Ints, Ints], object] | None = None,
        **options: Any,
    ) -> None:
        super().__init__(batch, **options)
        if isinstance(agents, str) or not isinstance(agents, Iterable):
            raise TypeError(f"agents must be a list, such as [{agents!r}].")
        for name, hook in ("reseat", reseat), ("on_step", on_step):
            if not (hook is None or callable(hook)):
                raise TypeError(f"{name} must be a function or None, not {hook!r:.80}.")
        self.drivers: list[Driver] = []
        self.stepwise = on_step is not None
        self._seed, self._reseat, self._on_step = as_seed(seed), reseat, on_step
        for index, agent in enumerate(agents):
            self._admit(index, agent)
        self.seat(np.arange(len(batch)), seating)

    def replace(self, index: int, agent: AgentLike | Driver) -> None:
        """Another agent takes over that index, with a fresh memory. The next index adds one."""
        self._admit(index, agent)
        self.drivers[index].reset(np.arange(len(self.batch)), self.seating == index)

    def _admit(self, index: int, agent: Any) -> None:
        batch = self.batch
        if not is_agent(agent):
            agent = make_agent(agent, batch.rules, derive_seed(self._seed, "loop agent", index))
        if not isinstance(agent, Driver):
            tell_rules(agent, batch.rules)
            agent = Driver(agent, batch.rules)
        if agent.history > batch.history:
            raise ValueError(f"Agent {index} needs a Batch with history={agent.history} or more.")
        self.appoint(index, agent.skip, agent.capabilities.hand_only)
        self.drivers[index : index + 1] = [agent]
        self.stepwise |= agent.capabilities.watches

    def seat(self, rows: ArrayLike, seating: ArrayLike | None = None) -> None:
        super().seat(rows, seating)
        indices = np.asarray(rows, np.int64)
        seated = self.seating.take(indices, axis=0)
        for index, driver in enumerate(self.drivers):
            driver.reset(indices, seated == index)

    def renew(self, rows: Ints) -> None:
        self.restart(rows, seating=self._reseat(rows) if self._reseat else None)

    def ask(self, agent: int, question: Question) -> Ints:
        return self.drivers[agent].act(*question, self._histories(agent, question))

    def _histories(self, agent: int, question: Question) -> Histories | None:
        length = self.drivers[agent].history
        return self.batch.recall(question.seats, length, question.rows) if length else None

    def moved(self, rows: Ints, movers: Ints, actions: Ints) -> None:
        if self._on_step:
            self._on_step(rows, movers, actions)
        for driver in self.drivers:
            driver.watch(rows, movers, actions)
