"""The ways a run can fail, each with its own exit status."""


class InputError(ValueError):
    """A file or argument that cannot be used. The message names the place and the cause. Exit status 2."""


class Rejected(Exception):
    """A well-formed certificate that proves nothing about this model. Exit status 1."""


class Unfinished(Exception):
    """Work that stopped for a reason outside the input. Exit status 4, whatever else the exception is."""


class Unavailable(Unfinished, InputError):
    """An argument that needs what this machine does not give, such as room on a disk or an optional library."""


class Unchecked(Unfinished, Rejected):
    """A proof that could not be checked. It proves nothing here, though it may be right."""


class TooLarge(Unchecked):
    """A proof that demands more time, memory or work than the checker is allowed."""

    def __init__(self, message: str, seconds: float = 0.0, time_factor: float = 0.0, memory_factor: float = 0.0):
        """Where they are known: the seconds that it needs, and how many times the time or memory that there was."""
        super().__init__(message)
        self.seconds, self.time_factor, self.memory_factor = seconds, time_factor, memory_factor


class OutOfTime(Unfinished):
    """The deadline passed, or the run was cancelled, in the middle of a computation."""


def require(condition: object, reason: str) -> None:
    """Reject unless `condition` holds. State it positively, so that a NaN rejects."""
    if not condition:
        raise Rejected(reason)
