"""What the generated methods stand on."""

from collections.abc import AsyncGenerator, AsyncIterable, Callable, Generator, Iterable, Mapping
from dataclasses import dataclass
from typing import Protocol, TypeVar

Item = TypeVar("Item")

Upload = bytes | Iterable[bytes]
"""Bytes, their pieces, or a file that is open for reading bytes."""

AsyncUpload = Upload | AsyncIterable[bytes]


@dataclass(frozen=True)
class Method:
    """What a client must know of a method, from its declaration."""

    name: str
    of_user: bool = True
    mutates: bool = False
    endless: bool = False
    window: int = 1
    resumes_by: tuple[str, ...] = ()
    pinned_by: tuple[str, ...] = ()
    hidden_type: str | None = None
    nullable: tuple[str, ...] = ()


class Caller(Protocol):
    def call(
        self,
        method: Method,
        params: Mapping[str, object],
        on_item: Callable[[Item], object] | None = None,
        upload: Upload | None = None,
    ) -> object: ...

    def stream(
        self, method: Method, params: Mapping[str, object], upload: Upload | None = None
    ) -> Generator[object, None, None]: ...


class AsyncCaller(Protocol):
    async def call(
        self,
        method: Method,
        params: Mapping[str, object],
        on_item: Callable[[Item], object] | None = None,
        upload: AsyncUpload | None = None,
    ) -> object: ...

    def stream(
        self, method: Method, params: Mapping[str, object], upload: AsyncUpload | None = None
    ) -> AsyncGenerator[object, None]: ...


class Group:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller


class AsyncGroup:
    def __init__(self, caller: AsyncCaller) -> None:
        self._caller = caller
