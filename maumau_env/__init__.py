"""The card game Mau Mau: one game, many games, and a PettingZoo environment."""

import lazy_loader
import pettingzoo

__version__ = "0.2.0"

# The public names are listed in __init__.pyi. Each loads its module on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

pettingzoo.register("aec", "maumau_v0", entry_point="maumau_env.maumau_v0:env")
