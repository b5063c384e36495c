"""A game for the eye. `scene` says what there is to see; `text` and `table` draw it."""

from .renderer import Renderer

__all__ = ["Renderer"]
