"""JSON-RPC on one WebSocket, for as long as that lasts."""

import asyncio
import itertools
import json
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Self, cast
from urllib.parse import urlsplit

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidHandshake, InvalidStatus

from ._errors import ComputerError, unavailable
from ._framing import Fields, decode, encode
from .types import MESSAGE_BYTES_MAX, UPLOAD_WINDOW, ErrorBody

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Dropped(Exception):
    """The socket closed after the request was sent."""


@dataclass
class Result:
    """The last thing that a call yields, after its items."""

    value: object


class _Call:
    def __init__(self) -> None:
        self.items: deque[object] = deque()
        self.end: Result | Exception | None = None
        self.changed = asyncio.Event()
        self.upload_room = asyncio.Semaphore(UPLOAD_WINDOW)
        self.is_answered = False

    def finish(self, end: Result | Exception) -> None:
        self.end = self.end or end
        # What the fence has voided must not be acted on, even if it arrived in time.
        if isinstance(end, ComputerError) and end.code in ("revision-invalidated", "aborted"):
            self.items.clear()
        self.changed.set()


class Connection:
    def __init__(self, socket: ClientConnection) -> None:
        self._socket = socket
        self._calls: dict[int, _Call] = {}
        self._cancellations: set[asyncio.Task[None]] = set()
        self._ids = itertools.count(1)
        self._reader = asyncio.create_task(self._read())

    @classmethod
    async def open(cls, url: str, token: str) -> Self:
        try:
            socket = await connect(
                f"ws{url.rstrip('/').removeprefix('http')}/v1/ws",
                additional_headers={"Authorization": f"Bearer {token}"},
                compression=None,
                max_size=None,
                # The daemon slows a hasty client by not reading, and would then seem dead.
                ping_timeout=None,
                proxy=None if urlsplit(url).hostname in _LOOPBACK else True,
            )
        except InvalidStatus as error:
            with suppress(ValueError, KeyError, TypeError):
                raise ComputerError.from_body(json.loads(error.response.body)["error"]) from None
            raise unavailable(f"{url} answered {error.response.status_code}, and not as computerd does.") from error
        except (OSError, EOFError, InvalidHandshake) as error:
            raise unavailable(f"The daemon at {url} cannot be reached: {error or type(error).__name__}.") from error
        return cls(socket)

    @property
    def is_open(self) -> bool:
        return not self._reader.done()

    async def close(self) -> None:
        await self._socket.close()
        await self._reader

    async def request(
        self, method: str, params: Fields, upload: AsyncIterable[bytes] | None
    ) -> AsyncGenerator[object, None]:
        """Yields the items, and then a `Result`. Closing the generator before that cancels the call."""
        call_id = next(self._ids)
        message = encode({"jsonrpc": "2.0", "id": call_id, "method": method, "params": params})
        if len(message) > MESSAGE_BYTES_MAX:
            hint = "Send a larger file with `upload`."
            raise ComputerError("limit-exceeded", f"A call may have at most {MESSAGE_BYTES_MAX >> 20} MiB.", hint=hint)
        call = self._calls[call_id] = _Call()
        uploading = None
        try:
            await self._send(message)
            if not self.is_open:
                call.finish(Dropped())
            uploading = upload and asyncio.create_task(self._upload(call_id, call, upload))
            while call.items or not call.end:
                if call.items:
                    item = call.items.popleft()
                    await self._notify("$/ack", {"id": call_id})
                    yield item
                else:
                    call.changed.clear()
                    await call.changed.wait()
            if isinstance(call.end, Exception):
                raise call.end
            yield call.end
        finally:
            del self._calls[call_id]
            if uploading:
                uploading.cancel()
            if not call.is_answered:
                # Sending may have to wait for the daemon to read, and a timeout must not.
                cancelling = asyncio.create_task(self._notify("$/cancel", {"id": call_id}))
                self._cancellations.add(cancelling)
                cancelling.add_done_callback(self._cancellations.discard)

    async def _upload(self, call_id: int, call: _Call, pieces: AsyncIterable[bytes]) -> None:
        try:
            async for piece in pieces:
                await call.upload_room.acquire()
                await self._notify("$/input", {"id": call_id, "bytes": piece})
        except Exception as error:
            # The daemon gets no end, so it never takes half of a file for all of it.
            call.finish(error)
        else:
            await self._notify("$/input", {"id": call_id})

    async def _notify(self, method: str, params: Fields) -> None:
        await self._send(encode({"jsonrpc": "2.0", "method": method, "params": params}))

    async def _send(self, message: str | bytes) -> None:
        # The reader tells every call that the socket has closed.
        with suppress(ConnectionClosed):
            await self._socket.send(message)

    async def _read(self) -> None:
        try:
            with suppress(ConnectionClosed):
                async for data in self._socket:
                    self._receive(decode(data))
        finally:
            for call in self._calls.values():
                call.finish(Dropped())

    def _receive(self, message: Fields) -> None:
        params = cast(Fields, message.get("params", message))
        call = self._calls.get(cast(int, params.get("id")))
        if not call:
            return
        call.is_answered = "method" not in message
        match message:
            case {"method": "$/item"}:
                call.items.append(params["item"])
                call.changed.set()
            case {"method": "$/ack"}:
                call.upload_room.release()
            case {"error": {"data": body}}:
                call.finish(ComputerError.from_body(cast(ErrorBody, body)))
            case {"result": value}:
                call.finish(Result(value))
