"""The environment and its state. A match is the engine's own record, carried in a pytree."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, ClassVar, Self, TypeVar, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from .._util.checks import Reward, as_reward, as_seed
from ..cards import NUM_ACTIONS
from ..observation import OBSERVATION_SIZE, OBSERVATION_VERSION
from ..rules import Rules, RulesLike, as_rules
from . import kernel

_RECORD_SHAPE = (kernel.CHECKED_RECORD.itemsize // 4,)

Method = TypeVar("Method", bound=Callable[..., Any])


def _jit_method(method: Method) -> Method:
    return cast(Method, jax.jit(method, static_argnums=0))


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class State:
    """One match as a pytree, with the fields of Pgx's `State`.

    Attributes:
        current_player: The seat to move, as int32.
        observation: What that seat sees, as 256 float32.
        rewards: What the last step paid each seat, as float32.
        terminated: Whether the match has ended.
        truncated: False, unless a wrapper sets it.
        legal_action_mask: 41 bools. All are true once the match has ended.

    Examples:
        >>> state = make().from_seed(7)
        >>> bool(state.truncated), bool(state.replace(truncated=True).truncated)
        (False, True)
    """

    current_player: Array
    observation: Array
    rewards: Array
    terminated: Array
    truncated: Array
    legal_action_mask: Array
    _step_count: Array
    _record: Array  # The whole match, hidden cards and future shuffles included.

    def replace(self, **changes: Any) -> Self:
        """A copy with these fields changed."""
        return replace(self, **changes)


@dataclass(frozen=True)
class Env:
    """What `make` returns. Each method is a pure function of one match: map it with `jax.vmap`.

    Examples:
        >>> env = make(Rules(num_players=3))
        >>> env.id, env.version, env.num_players, env.num_actions, env.observation_shape
        ('maumau', 'v0', 3, 41, (256,))
    """

    rules: Rules
    auto_reset: bool
    reward: Reward

    id: ClassVar[str] = "maumau"
    version: ClassVar[str] = f"v{OBSERVATION_VERSION}"
    num_actions: ClassVar[int] = NUM_ACTIONS
    observation_shape: ClassVar[tuple[int, ...]] = (OBSERVATION_SIZE,)

    @property
    def num_players(self) -> int:
        return self.rules.num_players

    @_jit_method
    def init(self, key: Array) -> State:
        """A new match, whose every shuffle follows from the key."""
        return self._start(_seed_from(key))

    def from_seed(self, seed: ArrayLike) -> State:
        """The match that `Game(rules, seed=seed)` plays."""
        if isinstance(seed, jax.core.Tracer):
            low = _as_integer("seed", seed)
            return self._start(jnp.stack([low, low >> 16 >> 16]).astype(jnp.uint32))
        return self._start(np.array([as_seed(seed)], np.uint64).view(np.uint32))

    @_jit_method
    def step(self, state: State, action: ArrayLike, key: Array | None = None) -> State:
        """The state after the mover's action. A match holds its own chance, so `key` is unused."""
        record = _record_of(state)
        wait = (state.terminated | state.truncated) & (not self.auto_reset)
        after = self._call(kernel.STEP, record, _as_argument("action", action, wait))
        if self.auto_reset:
            return after.replace(_step_count=jnp.where(after.terminated, 0, state._step_count + 1))
        terminated = state.terminated | after.terminated
        return after.replace(
            terminated=terminated,
            truncated=state.truncated,
            legal_action_mask=after.legal_action_mask | terminated,
            _step_count=jnp.where(wait, state._step_count, state._step_count + 1),
        )

    @_jit_method
    def observe(self, state: State, player: ArrayLike | None = None) -> Array:
        """What that seat sees, by default the mover."""
        record, seat = _record_of(state), state.current_player if player is None else player
        return self._call(kernel.OBSERVE, record, _as_argument("player", seat)).observation

    @_jit_method
    def resample(self, state: State, key: Array) -> State:
        """The same position as the mover knows it, with other hidden cards and other shuffles."""
        sampled = self._call(kernel.RESAMPLE, _record_of(state), _seed_from(key))
        return state.replace(_record=sampled._record)

    @_jit_method
    def _start(self, seed: ArrayLike) -> State:
        return self._call(kernel.START, jnp.zeros(_RECORD_SHAPE, jnp.uint32), jnp.asarray(seed))

    def _call(self, operation: int, record: Array, argument: Array) -> State:
        on_cpu = partial(self._call_on_cpu, operation)
        via_host = partial(
            jax.pure_callback, on_cpu, self._results(record), vmap_method="broadcast_all"
        )
        results = jax.lax.platform_dependent(record, argument, cpu=on_cpu, default=via_host)
        # Under `shard_map`, JAX takes a foreign call's results to be equal on all devices. A choice
        # by the inputs tells it otherwise, and XLA removes a choice between equals.
        by_inputs = record[0] == argument[0]
        record, mover, observation, rewards, terminated, mask = (
            jnp.where(by_inputs, result, result) for result in results
        )
        truncated, steps = jnp.zeros_like(terminated), jnp.zeros_like(mover)
        return State(mover, observation, rewards, terminated, truncated, mask, steps, record)

    def _call_on_cpu(self, operation: int, record: Array, argument: Array) -> Any:
        call = jax.ffi.ffi_call(
            _target(),
            self._results(record),
            vmap_method="broadcast_all",
            input_output_aliases={0: 0},
        )
        settings = kernel.pack_settings(operation, self.rules, self.reward, self.auto_reset)
        return call(record, argument, settings=settings)

    def _results(self, record: Array) -> list[jax.ShapeDtypeStruct]:
        """What the kernel writes for these records, in its order."""
        rows = [
            (_RECORD_SHAPE, jnp.uint32),
            ((), jnp.int32),
            (self.observation_shape, jnp.float32),
            ((self.num_players,), jnp.float32),
            ((), jnp.bool_),
            ((self.num_actions,), jnp.bool_),
        ]
        return [jax.ShapeDtypeStruct(record.shape[:-1] + shape, dtype) for shape, dtype in rows]


def make(rules: RulesLike = None, auto_reset: bool = False, reward: Reward = "win") -> Env:
    """An environment with Pgx's interface, for `jax.jit`, `jax.vmap` and `jax.lax.scan`.

    An illegal action ends the match, and its player pays `forfeit_rewards`.

    Args:
        rules: A `Rules`, a preset's name, or `None` for the standard game.
        auto_reset: Whether a step that ends a match returns the start of the next one, with the
            old one's `terminated` and `rewards`. Otherwise further steps change and pay nothing.
        reward: `"win"` pays for a match, and `"points"` for each round.

    Returns:
        The environment, which holds no state of its own.

    Examples:
        >>> import jax
        >>> env = make("prsi")
        >>> states = jax.vmap(env.init)(jax.random.split(jax.random.key(0), 1000))
        >>> states = jax.vmap(env.step)(states, states.legal_action_mask.argmax(axis=1))
        >>> states.observation.shape, states.rewards.shape
        ((1000, 256), (1000, 2))
    """
    if not isinstance(auto_reset, bool | np.bool_):
        raise TypeError(f"auto_reset must be True or False, not {auto_reset!r}.")
    return Env(as_rules(rules), bool(auto_reset), as_reward(reward))


@cache
def _target() -> str:
    """The kernel's name in XLA. The first call compiles and registers it."""
    name, address = "maumau", ctypes.c_void_p(kernel.handler.address)
    jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(address), platform="cpu")
    return name


def _record_of(state: State) -> Array:
    """The kernel checks a record's content, but takes its size on trust."""
    record = state._record
    if record.shape != _RECORD_SHAPE or record.dtype != jnp.uint32:
        raise ValueError(
            f"state must be one match, whose _record is uint32{list(_RECORD_SHAPE)}, not "
            f"{record.dtype}{list(record.shape)}. For many matches, use jax.vmap."
        )
    return record


def _seed_from(key: Array) -> Array:
    """64 bits as two words, since JAX has no wider integers by default."""
    return jax.random.bits(key, (2,), jnp.uint32)


def _as_integer(name: str, value: ArrayLike) -> Array:
    array = jnp.asarray(value)
    if not jnp.issubdtype(array.dtype, jnp.integer):
        raise TypeError(f"{name} must be an integer, not {array.dtype}.")
    if array.shape:
        raise ValueError(f"{name} must be one integer, not of shape {array.shape}. Use jax.vmap.")
    return array


def _as_argument(name: str, value: ArrayLike, wait: ArrayLike = False) -> Array:
    """An action or a seat as two words. One out of range stays so, however wide its type."""
    number = _as_integer(name, value)
    number = jnp.where((number >= 0) & (number < NUM_ACTIONS), number, NUM_ACTIONS)
    return jnp.array([number, wait], jnp.uint32)
