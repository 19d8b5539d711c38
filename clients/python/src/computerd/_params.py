"""Turns keyword arguments into a call's parameters."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import cast

from ._base import Method
from ._framing import Fields
from .types import ComputerOpenResult

_BYTE_FIELDS = ("stdin", "bytes")


@dataclass(frozen=True)
class Binding:
    """The ids that a handle fills in."""

    user_id: str
    fork_id: str | None
    opened: ComputerOpenResult

    def complete(self, params: Fields) -> Fields:
        expected = cast(Mapping[str, object], params.get("expect", {}))
        return {
            **({"forkId": self.fork_id} if self.fork_id else {}),
            **params,
            "userId": self.user_id,
            "botId": self.opened["tenant"]["botId"],
            "expect": {**expected, "assignmentGeneration": self.opened["assignment"]["generation"]},
        }


def params_of(method: Method, keywords: Mapping[str, object], binding: Binding | None) -> Fields:
    """`None` leaves a parameter out, unless the protocol gives null a meaning there."""
    named = {_camel_case(name): value for name, value in keywords.items()}
    params = _with_bytes({name: value for name, value in named.items() if value is not None or name in method.nullable})
    return binding.complete(params) if binding and method.of_user else params


def _camel_case(name: str) -> str:
    return re.sub(r"_(.?)", lambda found: found[1].upper(), name)


def _with_bytes(fields: Mapping[str, object]) -> Fields:
    """The daemon would take a string in a field for bytes as base64."""
    params = dict(fields)
    for name, value in fields.items():
        if name in _BYTE_FIELDS and isinstance(value, str):
            params[name] = value.encode()
        elif name == "entries" and isinstance(value, list | tuple):
            params[name] = [_with_bytes(entry) if isinstance(entry, Mapping) else entry for entry in value]
    return params
