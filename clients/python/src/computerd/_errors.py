from typing import Self

from .types import ErrorBody, ErrorCode, Progress


class ComputerError(Exception):
    """A call has failed. `code` says how, and `hint` what to do about it."""

    def __init__(
        self,
        code: ErrorCode,
        message: str,
        *,
        retryable: bool = False,
        reason: str | None = None,
        hint: str | None = None,
        address: str | None = None,
        progress: Progress | None = None,
    ) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message
        self.retryable = retryable
        self.reason = reason
        self.hint = hint
        self.address = address
        self.progress = progress

    def __str__(self) -> str:
        return f"{self.code}: {self.message} {self.hint or ''}".rstrip()

    @classmethod
    def from_body(cls, body: ErrorBody) -> Self:
        return cls(
            body["code"],
            body["message"],
            retryable=body["retryable"],
            reason=body.get("reason"),
            hint=body.get("hint"),
            address=body.get("address"),
            progress=body.get("progress"),
        )


def unavailable(message: str) -> ComputerError:
    return ComputerError("provider-unavailable", message, retryable=True)
