"""The one thread on which a process runs its models.

torch starts a thread a core for each thread that calls it. Those fight when they run at once, and
even an idle second set makes the first a third slower. So work takes turns, and between two
layers, long work lets more urgent work go first.
"""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, TypeVar

from wikkg_runtime.models.spinning import Spinning

Result = TypeVar("Result")


class Patience(Enum):
    """How many seconds work lets later and more urgent work start ahead of it."""

    QUERY = 0.0
    ANSWER = 0.5
    INDEXING = 2.0


# A question's model calls come a few milliseconds apart. Indexing would fill each gap with a layer.
_LINGER_SECONDS = 0.1

_is_urgent: ContextVar[bool] = ContextVar("is_urgent", default=False)


@contextmanager
def urgently() -> Iterator[None]:
    """Let the work that is begun here run as a query's does, since a query waits for it."""
    token = _is_urgent.set(True)
    try:
        yield
    finally:
        _is_urgent.reset(token)


@dataclass(eq=False)
class _Job:
    work: Callable[[], Any]
    patience: Patience
    due: float
    outcome: Future[Any] = field(default_factory=Future)
    # Set when its caller has gone. It then stops at the next layer.
    abandoned: bool = False


class Worker:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="models")
        self._waiting: list[_Job] = []
        self._lock = threading.Condition()
        self._last_question = 0.0
        self._running = threading.local()
        self._spinning = Spinning()

    async def run(self, work: Callable[[], Result], patience: Patience = Patience.QUERY) -> Result:
        """Do some work off the event loop. If the caller goes, it stops at the next layer."""
        job = self._submit(work, Patience.QUERY if _is_urgent.get() else patience)
        try:
            result: Result = await asyncio.wrap_future(job.outcome)
        finally:
            job.abandoned = True
        return result

    def call(self, work: Callable[[], Result]) -> Result:
        """Do some work for another thread, which waits."""
        result: Result = self._submit(work, Patience.QUERY).outcome.result()
        return result

    def between_layers(self, *_: object) -> None:
        if (job := getattr(self._running, "job", None)) is None:
            return
        self._spinning.observe()
        lingers = job.patience is Patience.INDEXING
        give_way_until = time.monotonic() + job.patience.value * lingers
        while urgent := self._take_urgent(job, give_way_until):
            for waiting in sorted(urgent, key=lambda waiting: waiting.due):
                self._run(waiting)
            self._running.job = job
            if time.monotonic() > give_way_until:
                break
        if job.abandoned:
            raise CancelledError

    def _take_urgent(self, job: _Job, wait_until: float) -> list[_Job]:
        def urgent() -> list[_Job]:
            return [it for it in self._waiting if it.patience.value < job.patience.value]

        with self._lock:
            linger = min(wait_until, self._last_question + _LINGER_SECONDS) - time.monotonic()
            taken = self._lock.wait_for(urgent, linger) if linger > 0 else urgent()
            self._waiting = [waiting for waiting in self._waiting if waiting not in taken]
        return taken

    def _submit(self, work: Callable[[], object], patience: Patience) -> _Job:
        job = _Job(work, patience, time.monotonic() + patience.value)
        with self._lock:
            self._waiting.append(job)
            self._lock.notify()
        self._thread.submit(self._run_next)
        return job

    def _run_next(self) -> None:
        with self._lock:
            if not self._waiting:  # it has been run between another's layers
                return
            self._waiting.remove(job := min(self._waiting, key=lambda waiting: waiting.due))
        self._run(job)

    def _run(self, job: _Job) -> None:
        if job.outcome.set_running_or_notify_cancel():
            self._running.job = job
            try:
                job.outcome.set_result(job.work())
            except Exception as error:
                job.outcome.set_exception(error)
            finally:
                self._running.job = None
                if job.patience is not Patience.INDEXING:
                    self._last_question = time.monotonic()


worker = Worker()
