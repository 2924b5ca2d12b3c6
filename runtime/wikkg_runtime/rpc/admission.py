"""Bounds the calls that a server holds, so that overload is refused rather than stored up."""

from collections.abc import Iterator
from contextlib import contextmanager

from wikkg.errors import ResourceExhausted


class Admission:
    """Belongs to one event loop. The calls that it lets in queue for the models and the stores."""

    def __init__(self, service: str, limit: int) -> None:
        self._service, self._limit, self._held = service, limit, 0

    @contextmanager
    def place(self) -> Iterator[None]:
        if self._held >= self._limit:
            raise ResourceExhausted(
                f"The {self._service} is busy with {self._limit} calls. Try again shortly, add "
                "replicas, or raise max_calls."
            )
        self._held += 1
        try:
            yield
        finally:
            self._held -= 1
