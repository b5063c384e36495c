"""Mau Mau for JAX, with the interface of Pgx.

env     the environment and its state, as pure functions on a pytree
kernel  what those functions do to each match, compiled by Numba
ffi     the C structures through which XLA calls the kernel
"""

try:
    import jax  # noqa: F401
except ModuleNotFoundError as error:
    raise ImportError(
        "maumau_env.jax needs jax. Install the 'jax' extra: "
        'pip install ".[jax]" in the maumau folder.'
    ) from error

from .env import Env, State, make

__all__ = ["Env", "State", "make"]
