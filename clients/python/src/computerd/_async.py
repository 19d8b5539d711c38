import inspect
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing
from typing import Self, Unpack, cast

from ._base import AsyncUpload, Item, Method
from ._connection import Result
from ._methods import AsyncDaemonMethods, AsyncUserMethods
from ._params import Binding, params_of
from ._transport import RECONNECT_SECONDS, Transport
from .types import ComputerOpenParams


class _Caller:
    def __init__(self, transport: Transport, binding: Binding | None = None) -> None:
        self._transport = transport
        self._binding = binding

    async def call(
        self,
        method: Method,
        params: Mapping[str, object],
        on_item: Callable[[Item], object] | None = None,
        upload: AsyncUpload | None = None,
    ) -> object:
        result = None
        async with self._answers(method, params, upload) as answers:
            async for answer in answers:
                if isinstance(answer, Result):
                    result = answer.value
                elif on_item and inspect.isawaitable(handling := on_item(cast(Item, answer))):
                    await handling
        return result

    async def stream(
        self, method: Method, params: Mapping[str, object], upload: AsyncUpload | None = None
    ) -> AsyncGenerator[object, None]:
        async with self._answers(method, params, upload) as answers:
            async for answer in answers:
                if not isinstance(answer, Result):
                    yield answer

    def _answers(
        self, method: Method, params: Mapping[str, object], upload: AsyncUpload | None
    ) -> "aclosing[AsyncGenerator[object, None]]":
        return aclosing(self._transport.request(method, params_of(method, params, self._binding), upload))


class AsyncHandle(AsyncUserMethods):
    """One Bot's use of its User's Computer. It outlives rebinds, and goes stale when the User is assigned again."""

    def __init__(self, transport: Transport, binding: Binding) -> None:
        super().__init__(_Caller(transport, binding))
        self.user_id = binding.user_id
        self.opened = binding.opened
        self.tenant = binding.opened["tenant"]


class AsyncClient(AsyncDaemonMethods):
    """The client for asyncio. It connects at its first call, and again when the connection drops."""

    def __init__(
        self, url: str | None = None, token: str | None = None, *, reconnect_seconds: float = RECONNECT_SECONDS
    ) -> None:
        self._transport = Transport(url, token, reconnect_seconds)
        super().__init__(_Caller(self._transport))

    async def open(self, **params: Unpack[ComputerOpenParams]) -> AsyncHandle:
        """Provisions or wakes the User's Computer, and returns a handle that fills in the ids."""
        opened = await self.computer.open(**params)
        return AsyncHandle(self._transport, Binding(params["user_id"], params.get("fork_id"), opened))

    async def close(self) -> None:
        """Calls in flight fail with `aborted`."""
        await self._transport.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
