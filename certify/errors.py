"""The ways a run can fail, each with its own exit status."""


class InputError(ValueError):
    """A file or argument that cannot be used. The message names the place and the cause. Exit status 2."""


class Rejected(Exception):
    """A well-formed certificate that proves nothing about this model. Exit status 1."""


class TooLarge(Rejected):
    """A proof that demands more memory or work than the checker is allowed."""


class OutOfTime(Exception):
    """The deadline passed, or the run was cancelled, in the middle of a computation."""


def require(condition: object, reason: str) -> None:
    """Reject unless `condition` holds. State it positively, so that a NaN rejects."""
    if not condition:
        raise Rejected(reason)
