"""Errors whose message is written for the user: what is wrong, where, and what to do."""


class StreamauditError(Exception):
    """The work could not be done. The command exits with 1."""


class ConfigError(StreamauditError):
    """A setting or an argument is wrong. The command exits with 2."""


class InputError(StreamauditError):
    """A whole file cannot be read."""


class RecordError(Exception):
    """One record cannot be used. It is rejected and kept, and the run goes on.

    `reason` is a stable code. `detail` may be logged, so it never quotes an id or a note.
    """

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason
        self.detail = detail
