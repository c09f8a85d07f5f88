"""The package's exceptions."""


class Error(Exception):
    """A refusal. `code` is one of the protocol's, and `message` names the cause.

    `acknowledged` is the number of examples that the failed producer is known to have delivered.
    """

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message
        self.acknowledged = 0

    def __str__(self) -> str:
        return f"{self.message} ({self.code})"


class Timeout(Error):
    """The daemon stayed silent. What was sent to it may or may not have been applied."""


class Invalid(Error, ValueError):
    """Input that the client refuses before sending it."""


def invalid(message: str) -> Error:
    return Invalid("invalid", message)
