"""Players for Mau Mau, and the means to train and measure them."""

import gymnasium
import lazy_loader

from maumau_env import __version__ as __version__

# The public names are listed in __init__.pyi. Each loads its module on first use, so that
# `maumau --help` waits for no compiler.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

gymnasium.register(
    "MauMau-v0",
    entry_point=f"{__name__}.envs.gymnasium:SingleSeatEnv",
    vector_entry_point=f"{__name__}.envs.gymnasium:MauMauVectorEnv",
)
