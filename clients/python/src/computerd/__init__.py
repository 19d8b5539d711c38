"""The client of computerd, which gives AI agents computers."""

from . import types
from ._async import AsyncClient, AsyncHandle
from ._errors import ComputerError
from ._sync import Client, Handle

__all__ = ["AsyncClient", "AsyncHandle", "Client", "ComputerError", "Handle", "types"]
