"""The one thread on which a process runs its models.

torch starts a thread a core for each thread that calls it. Those fight when they run at once, and
even an idle second set makes the first a third slower. So work takes turns, and between two
layers, long work lets more urgent work go first.
"""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, TypeVar

Result = TypeVar("Result")


class Patience(Enum):
    """How many seconds work lets later and more urgent work start ahead of it."""

    QUERY = 0.0
    ANSWER = 0.5
    INDEXING = 2.0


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
        self._lock = threading.Lock()
        self._running = threading.local()

    async def run(self, work: Callable[[], Result], patience: Patience = Patience.QUERY) -> Result:
        """Do some work off the event loop. If the caller goes, it stops at the next layer."""
        job = self._submit(work, patience)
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
        if self._waiting:
            with self._lock:
                urgent = [
                    waiting
                    for waiting in self._waiting
                    if waiting.patience.value < job.patience.value
                ]
                self._waiting = [waiting for waiting in self._waiting if waiting not in urgent]
            for waiting in sorted(urgent, key=lambda waiting: waiting.due):
                self._run(waiting)
            self._running.job = job
        if job.abandoned:
            raise CancelledError

    def _submit(self, work: Callable[[], object], patience: Patience) -> _Job:
        job = _Job(work, patience, time.monotonic() + patience.value)
        with self._lock:
            self._waiting.append(job)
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


worker = Worker()
