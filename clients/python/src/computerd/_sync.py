import asyncio
import threading
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator, Mapping
from concurrent.futures import CancelledError
from contextlib import closing, suppress
from typing import Self, TypeVar, Unpack, cast

from ._base import Item, Method, Upload
from ._connection import Result
from ._errors import ComputerError
from ._methods import DaemonMethods, UserMethods
from ._params import Binding, params_of
from ._transport import RECONNECT_SECONDS, Transport
from .types import ComputerOpenParams

_Value = TypeVar("_Value")


class _Loop:
    """An event loop in a thread of its own. So any thread may call, even one that runs another loop."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="computerd", daemon=True)
        self._thread.start()
        self._starting = threading.RLock()
        self._is_closed = False

    def wait(self, work: Coroutine[object, None, _Value]) -> _Value:
        with self._starting:
            future = None if self._is_closed else asyncio.run_coroutine_threadsafe(work, self._loop)
        if not future:
            work.close()
            raise ComputerError("aborted", "The client is closed.")
        try:
            return future.result()
        except CancelledError:
            raise ComputerError("aborted", "The client is closed.") from None
        finally:
            # After Ctrl-C this stops the work in the Computer too.
            future.cancel()

    def discard(self, answers: AsyncGenerator[object, None]) -> None:
        """Does not wait, since the collector may call this from any thread, the loop's own too."""

        async def close() -> None:
            # If the generator is still running, its task has been cancelled, which closes it.
            with suppress(RuntimeError):
                await answers.aclose()

        with self._starting:
            if not self._is_closed:
                asyncio.run_coroutine_threadsafe(close(), self._loop)

    def close(self, last: Callable[[], Coroutine[object, None, None]]) -> None:
        async def finish() -> None:
            await last()
            others = asyncio.all_tasks() - {asyncio.current_task()}
            for task in others:
                task.cancel()
            await asyncio.gather(*others, return_exceptions=True)
            await self._loop.shutdown_asyncgens()

        with self._starting:
            if self._is_closed:
                return
            self._is_closed = True
        asyncio.run_coroutine_threadsafe(finish(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


class _Caller:
    def __init__(self, loop: _Loop, transport: Transport, binding: Binding | None = None) -> None:
        self._loop = loop
        self._transport = transport
        self._binding = binding

    def call(
        self,
        method: Method,
        params: Mapping[str, object],
        on_item: Callable[[Item], object] | None = None,
        upload: Upload | None = None,
    ) -> object:
        with closing(self._answers(method, params, upload)) as answers:
            while not isinstance(answer := next(answers), Result):
                if on_item:
                    on_item(cast(Item, answer))
            return answer.value

    def stream(
        self, method: Method, params: Mapping[str, object], upload: Upload | None = None
    ) -> Generator[object, None, None]:
        with closing(self._answers(method, params, upload)) as answers:
            while not isinstance(answer := next(answers), Result):
                yield answer

    def _answers(
        self, method: Method, params: Mapping[str, object], upload: Upload | None
    ) -> Generator[object, None, None]:
        answers = self._transport.request(method, params_of(method, params, self._binding), upload)

        async def next_answer() -> object:
            return await anext(answers)

        try:
            while True:
                yield self._loop.wait(next_answer())
        finally:
            self._loop.discard(answers)


class Handle(UserMethods):
    """One Bot's use of its User's Computer. It outlives rebinds, and goes stale when the User is assigned again."""

    def __init__(self, loop: _Loop, transport: Transport, binding: Binding) -> None:
        super().__init__(_Caller(loop, transport, binding))
        self.user_id = binding.user_id
        self.opened = binding.opened
        self.tenant = binding.opened["tenant"]


class Client(DaemonMethods):
    """The blocking client, which threads may share. It connects at its first call, and again after a drop."""

    def __init__(
        self, url: str | None = None, token: str | None = None, *, reconnect_seconds: float = RECONNECT_SECONDS
    ) -> None:
        self._transport = Transport(url, token, reconnect_seconds)
        self._loop = _Loop()
        super().__init__(_Caller(self._loop, self._transport))

    def open(self, **params: Unpack[ComputerOpenParams]) -> Handle:
        """Provisions or wakes the User's Computer, and returns a handle that fills in the ids."""
        opened = self.computer.open(**params)
        return Handle(self._loop, self._transport, Binding(params["user_id"], params.get("fork_id"), opened))

    def close(self) -> None:
        """Calls in flight fail with `aborted`."""
        self._loop.close(self._transport.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
