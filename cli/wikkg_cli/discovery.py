"""Lets commands find the server that is running on their home."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

# The lock, unlike a file, dies with its process, so an address is never trusted after a crash.
_LOCK, _ADDRESS = "server.lock", "server.address"


@contextmanager
def advertise(home: Path, address: str) -> Iterator[None]:
    """Make a gateway known for the length of the block, unless another one is already."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = FileLock(home / _LOCK)
    try:
        lock.acquire(timeout=1)
    except Timeout:
        yield
        return
    try:
        (home / _ADDRESS).write_text(address, encoding="utf-8")
        yield
    finally:
        (home / _ADDRESS).unlink(missing_ok=True)
        lock.release()


def running_gateway(home: Path) -> str | None:
    if not (home / _ADDRESS).exists():
        return None
    try:
        with FileLock(home / _LOCK, blocking=False):
            (home / _ADDRESS).unlink(missing_ok=True)
            return None
    except Timeout:
        return (home / _ADDRESS).read_text(encoding="utf-8")
