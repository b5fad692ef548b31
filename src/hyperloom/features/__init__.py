"""From a user's arrays and tables to the matrix that a network reads."""

from hyperloom.features.encoder import Encoder
from hyperloom.features.views import Views

__all__ = ["Encoder", "Views"]
