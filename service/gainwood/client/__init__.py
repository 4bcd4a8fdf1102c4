"""A client for a Gainwood service. It needs only httpx, and pyarrow once it is given a frame or an array."""

from gainwood.client.connection import UnexpectedReply, Unreachable
from gainwood.client.routes import AliasNotMoved, Client
from gainwood.errors import GainwoodError

__all__ = ["AliasNotMoved", "Client", "GainwoodError", "UnexpectedReply", "Unreachable"]
