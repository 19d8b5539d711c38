"""Makes calls over whichever connection is up, and repeats those that are safe to repeat."""

import asyncio
import os
import re
import time
import uuid
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing
from typing import cast

from ._base import AsyncUpload, Method
from ._connection import Connection, Dropped, Result
from ._errors import ComputerError, unavailable
from ._framing import Fields
from ._uploads import pieces_of
from .types import DEFAULT_URL

RECONNECT_SECONDS = 30.0

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.025, 1.0

_DROPS_MAX = 5
"""A call that loses its connection this many times in a row, with nothing received, is given up."""

_HANDLER_WINDOW = 8
"""How many items may wait for a slow `on_item`."""


class Transport:
    def __init__(self, url: str | None, token: str | None, reconnect_seconds: float) -> None:
        self._url = url or os.environ.get("COMPUTERD_URL") or DEFAULT_URL
        self._token = (token or os.environ.get("COMPUTERD_TOKEN", "")).strip()
        if not re.match(r"https?://[^/]", self._url):
            raise ComputerError("invalid-request", f"url: {self._url} is not an http or https URL")
        if not re.fullmatch(r"[\w.-]+", self._token, re.ASCII):
            message = "The token has characters that no token has." if self._token else "No token was given."
            hint = "Pass `token` or set COMPUTERD_TOKEN. The daemon's own is `admin-token` in its state directory."
            raise ComputerError("unauthorized", message, hint=hint)
        self._reconnect_seconds = reconnect_seconds
        self._connection: Connection | None = None
        self._dialling: asyncio.Task[Connection] | None = None
        self._is_closed = False

    async def close(self) -> None:
        self._is_closed = True
        if self._dialling:
            await asyncio.gather(self._dialling, return_exceptions=True)
        if self._connection:
            await self._connection.close()

    async def request(self, method: Method, params: Fields, upload: AsyncUpload | None) -> AsyncGenerator[object, None]:
        """Yields the items, and then a `Result`."""
        # What has been read from an upload cannot be sent again.
        is_repeatable = upload is None and not (method.mutates and method.endless)
        has_own_effect = method.mutates and is_repeatable and "effectId" not in params
        fields: Fields = {"streamWindow": method.window if method.endless else _HANDLER_WINDOW, **params}
        if upload is not None:
            fields["upload"] = True
        connection = await self._connect()
        effect_id, first_sent_at = uuid.uuid4().hex, time.monotonic()
        drops, has_streamed = 0, False
        while True:
            if has_own_effect:
                age_ms = round((time.monotonic() - first_sent_at) * 1000) if drops else 0
                fields |= {"effectId": effect_id, "effectAgeMs": age_ms}
            try:
                pieces = None if upload is None else pieces_of(upload)
                async with aclosing(connection.request(method.name, fields, pieces)) as answers:
                    async for answer in answers:
                        if isinstance(answer, Result):
                            yield answer
                            return
                        item = cast(Fields, answer)
                        drops, has_streamed = 0 if method.endless else drops, True
                        fields |= _resumption(method, params, item)
                        if not method.hidden_type or item.get("type") != method.hidden_type:
                            yield item
            except Dropped:
                self._require_open()
                drops += 1
                # Repeating a read that has already delivered some items would deliver them twice.
                would_repeat_items = has_streamed and not method.endless and not method.mutates
                if not is_repeatable or would_repeat_items or drops >= _DROPS_MAX:
                    raise _lost(method) from None
                try:
                    connection = await self._connect()
                except ComputerError as error:
                    if method.mutates and error.code == "provider-unavailable":
                        raise _lost(method) from error
                    raise

    def _require_open(self) -> None:
        if self._is_closed:
            raise ComputerError("aborted", "The client is closed.")

    async def _connect(self) -> Connection:
        self._require_open()
        if self._connection and self._connection.is_open:
            return self._connection
        if not self._dialling or self._dialling.done():
            self._dialling = asyncio.create_task(self._dial())
        return await asyncio.shield(self._dialling)

    async def _dial(self) -> Connection:
        """If the daemon has never answered, a wrong address is more likely than a restart, so that is not retried."""
        deadline = time.monotonic() + (self._reconnect_seconds if self._connection else 0)
        pause = _FIRST_PAUSE_SECONDS
        while True:
            self._require_open()
            try:
                self._connection = await Connection.open(self._url, self._token)
                return self._connection
            except ComputerError as error:
                if error.code != "provider-unavailable" or time.monotonic() >= deadline:
                    raise
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)


def _resumption(method: Method, params: Fields, last: Fields) -> Fields:
    """The parameters with which a stream goes on after this item."""
    fields = {name: last[name] for name in method.resumes_by}
    if method.pinned_by:
        expected = cast(Mapping[str, object], params.get("expect", {}))
        fields["expect"] = {**expected, **{name: last[name] for name in method.pinned_by}}
    return fields


def _lost(method: Method) -> ComputerError:
    message = f"The connection dropped during {method.name}"
    if method.mutates:
        return ComputerError("outcome-unknown", f"{message}, which may or may not have run.")
    return unavailable(f"{message}.")
