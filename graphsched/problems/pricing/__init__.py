"""The charging-price game. See docs/pricing.md."""

from graphsched.games.game import Prices

__all__ = ["Prices"]
