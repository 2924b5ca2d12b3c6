"""The deadline of the request being served, which every call made for it inherits."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

_deadline: ContextVar[float | None] = ContextVar("deadline", default=None)


def remaining() -> float | None:
    """Return the seconds that are left, or None if there is no deadline."""
    deadline = _deadline.get()
    return None if deadline is None else max(0.0, deadline - time.monotonic())


def begin(seconds: float | None) -> None:
    """Give the current task, which serves one request, its deadline."""
    _deadline.set(None if seconds is None else time.monotonic() + seconds)


def share(fraction: float, at_most: float) -> AbstractContextManager[None]:
    """Let a stage use part of the time that is left, so that the reply can go without it."""
    left = remaining()
    return of_its_own(at_most if left is None else min(at_most, left * fraction))


@contextmanager
def of_its_own(seconds: float) -> Iterator[None]:
    token = _deadline.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _deadline.reset(token)
