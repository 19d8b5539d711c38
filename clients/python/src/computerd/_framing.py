"""Messages with bytes in them: a 32-bit length, that many bytes of JSON, and the attachments that the JSON names."""

import json
from collections.abc import Mapping
from datetime import datetime
from typing import cast

from ._errors import ComputerError

Fields = dict[str, object]

_LENGTH_BYTES = 4


def encode(message: Fields) -> str | bytes:
    attachments = bytearray()

    def plain(value: object) -> object:
        if isinstance(value, bytes | bytearray | memoryview):
            start = len(attachments)
            attachments.extend(value)
            return {"$bytes": [start, len(attachments) - start]}
        if isinstance(value, datetime):
            # A time without a zone is local, as everywhere in Python.
            return value.astimezone().isoformat()
        if isinstance(value, Mapping):
            return dict(value)
        raise ComputerError("invalid-request", f"A parameter cannot be a {type(value).__name__}.")

    text = json.dumps(message, default=plain, separators=(",", ":"))
    if '{"$bytes":' not in text:
        return text
    return len(text).to_bytes(_LENGTH_BYTES) + text.encode() + attachments


def decode(data: str | bytes) -> Fields:
    if isinstance(data, str):
        return cast(Fields, json.loads(data))
    end = _LENGTH_BYTES + int.from_bytes(data[:_LENGTH_BYTES])

    def attach(fields: Fields) -> object:
        match fields:
            case {"$bytes": [int(offset), int(length)]}:
                return data[end + offset : end + offset + length]
        return fields

    return cast(Fields, json.loads(data[_LENGTH_BYTES:end], object_hook=attach))
