"""Players for Mau Mau, and the means to train and measure them."""

from importlib import import_module

import gymnasium
import lazy_loader

# The public names are listed in __init__.pyi. Each loads its module on first use, so that
# `maumau --help` waits for no compiler.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    return import_module("maumau_env").__version__ if name == "__version__" else _load(name)


gymnasium.register(
    "MauMau-v0",
    entry_point=f"{__name__}.envs.gymnasium:SingleSeatEnv",
    vector_entry_point=f"{__name__}.envs.gymnasium:MauMauVectorEnv",
)
