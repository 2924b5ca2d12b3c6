"""Stops torch's threads from spinning while other programs want the cores.

Between two operations OpenMP's threads spin, which on a quiet machine is half as quick again as
sleeping. On a busy one they spin away their time slices, each waiting for one that has none, and a
model takes ten times as long. GNU OpenMP fixes its policy at import, but it does sleep whenever it
has more threads than there are cores. So idle threads are kept for as long as the machine is busy.
"""

import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

# The machine is busy if over this long our threads queued for a core for this share of their time.
_WINDOW_SECONDS, _QUEUING_SHARE = 0.15, 0.2
# Idle threads last this long, and are renewed at half of it.
_SLEEPING_SECONDS = 6


class Spinning:
    """It belongs to the thread that runs the models."""

    def __init__(self) -> None:
        self._renewal = self._observed = self._queued = 0.0

    def observe(self) -> None:
        now, torch = time.monotonic(), sys.modules.get("torch")
        elapsed = now - self._observed
        if elapsed < _WINDOW_SECONDS or not torch or (threads := torch.get_num_threads()) < 2:
            return
        before, self._queued, self._observed = self._queued, _seconds_queued(), now
        is_busy = self._queued - before > _QUEUING_SHARE * threads * elapsed
        if is_busy and now > self._renewal:
            self._renewal = now + _SLEEPING_SECONDS / 2
            for _ in range((os.cpu_count() or threads) // (threads - 1)):
                threading.Thread(target=_hold_idle_team, name="idle team", daemon=True).start()


def _seconds_queued() -> float:
    """How long this process's threads have been ready to run, and not run. Only Linux says."""
    nanoseconds = 0
    for path in Path("/proc/self/task").glob("*/schedstat"):
        with suppress(OSError):  # the thread has ended
            nanoseconds += int(path.read_bytes().split()[1])
    return nanoseconds / 1e9


def _hold_idle_team() -> None:
    import torch

    torch.ones(100_000)  # enough to be shared out, which gives this thread a team until it ends
    time.sleep(_SLEEPING_SECONDS)
