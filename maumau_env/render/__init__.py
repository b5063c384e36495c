"""A game for the eye.

`scene` says what there is to see, and `table` draws it with the `cards` and a `pen`.
Only `table`, `cards`, `pen` and `window` need pygame.
"""

from .renderer import Renderer

__all__ = ["Renderer"]
