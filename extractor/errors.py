"""The one kind of error that a user sees."""


class ExtractorError(Exception):
    """Something went wrong that the user can act on: what happened, and what to do about it."""

    exit_code = 1

    def __init__(self, code: str, message: str, fix: str) -> None:
        super().__init__(code, message, fix)
        self.code = code
        self.message = message
        self.fix = fix

    def __str__(self) -> str:
        return f"{self.message} {self.fix}"

    def as_json(self) -> dict[str, str]:
        return {"code": self.code, "message": self.message, "fix": self.fix}


class UsageError(ExtractorError):
    """A flag, an argument or a setting is wrong."""

    exit_code = 2
