import asyncio
import io
from collections.abc import AsyncGenerator, AsyncIterable, Iterable
from functools import partial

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
        chunks = iter(_by_size(source))
        # Reading may block, which would hold up every other call.
        while (read := await asyncio.to_thread(next, chunks, None)) is not None:
            yield read


def _by_size(source: Iterable[bytes]) -> Iterable[bytes]:
    """A file would otherwise be read by lines, which may be of any length."""
    if isinstance(source, io.BufferedIOBase | io.RawIOBase):
        return iter(partial(source.read, UPLOAD_CHUNK_BYTES_MAX), b"")
    return source
