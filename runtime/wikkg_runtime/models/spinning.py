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

# Spinning threads are never idle. If over this long they had less of their cores, others had more.
_WINDOW_SECONDS, _OWN_SHARE = 0.15, 0.8
# Then spinning is tried again.
_SLEEPING_SECONDS = 5


class Spinning:
    """It belongs to the thread that runs the models."""

    def __init__(self) -> None:
        self._sleeping_until = self._elapsed = self._used = 0.0
        self.resume()

    def resume(self) -> None:
        """Mark the start of some work."""
        self._since = time.monotonic(), time.process_time()

    def observe(self) -> None:
        """Mark its end."""
        now, torch = time.monotonic(), sys.modules.get("torch")
        if now < self._sleeping_until or not torch or sys.platform != "linux":
            return
        self._elapsed += now - self._since[0]
        self._used += time.process_time() - self._since[1]
        if self._elapsed < _WINDOW_SECONDS:
            return
        threads = torch.get_num_threads()
        if threads > 1 and self._used < _OWN_SHARE * threads * self._elapsed:
            self._sleeping_until = now + _SLEEPING_SECONDS
            for _ in range((os.cpu_count() or threads) // (threads - 1)):
                threading.Thread(target=_hold_idle_team, name="idle team", daemon=True).start()
        self._elapsed = self._used = 0


def _hold_idle_team() -> None:
    import torch

    torch.ones(100_000)  # enough to be shared out, which gives this thread a team until it ends
    time.sleep(_SLEEPING_SECONDS)
