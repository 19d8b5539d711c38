import asyncio
import threading
from collections.abc import AsyncGenerator, AsyncIterable, Iterable, Iterator
from concurrent.futures import Future
from functools import partial
from queue import SimpleQueue

from ._base import AsyncUpload
from ._errors import ComputerError
from .types import UPLOAD_CHUNK_BYTES_MAX


async def pieces_of(source: AsyncUpload) -> AsyncGenerator[bytes, None]:
    """Cuts an upload into pieces that the daemon takes."""
    async for given in _chunks_of(source):
        if not isinstance(given, bytes | bytearray | memoryview):
            hint = 'Open a file with the mode "rb".'
            raise ComputerError("invalid-request", f"upload: must give bytes, not {type(given).__name__}", hint=hint)
        for start in range(0, len(given), UPLOAD_CHUNK_BYTES_MAX):
            yield given[start : start + UPLOAD_CHUNK_BYTES_MAX]


async def _chunks_of(source: AsyncUpload) -> AsyncGenerator[bytes, None]:
    if isinstance(source, bytes | bytearray | memoryview):
        yield bytes(source)
    elif isinstance(source, AsyncIterable):
        async for chunk in source:
            yield chunk
    else:
        # A source may block for ever, as a queue does. That must take no thread of a pool, and not hold up an exit.
        requests: SimpleQueue[Future[bytes | None] | None] = SimpleQueue()
        threading.Thread(target=_serve, args=(_by_size(source), requests), daemon=True).start()
        try:
            while True:
                request: Future[bytes | None] = Future()
                requests.put(request)
                if (read := await asyncio.wrap_future(request)) is None:
                    return
                yield read
        finally:
            requests.put(None)


def _serve(chunks: Iterator[bytes], requests: "SimpleQueue[Future[bytes | None] | None]") -> None:
    while (request := requests.get()) and request.set_running_or_notify_cancel():
        try:
            request.set_result(next(chunks, None))
        except Exception as error:
            request.set_exception(error)


def _by_size(source: Iterable[bytes]) -> Iterator[bytes]:
    """A file would otherwise be read by lines. `read1` gives what a pipe has, and does not wait for more."""
    read = getattr(source, "read1", None) or getattr(source, "read", None)
    return iter(partial(read, UPLOAD_CHUNK_BYTES_MAX), b"") if read else iter(source)
