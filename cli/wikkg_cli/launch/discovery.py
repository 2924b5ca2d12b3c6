"""Lets commands find the server that is running on their home, and compare settings with it."""

import hmac
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout
from pydantic import SecretStr

from wikkg_runtime.settings import Settings, revealed

# The lock, unlike a file, dies with its process, so an address is never trusted after a crash.
_LOCK, _NOTICE = "server.lock", "server.json"


class RunningServer(NamedTuple):
    address: str
    # Whether all its data is in the home, where a command can also reach it without the server.
    embedded: bool
    # A digest of each setting, since some are secret.
    settings: dict[str, str]

    def differs_in(self, settings: Settings) -> list[str]:
        ours = _digests(settings, self.address)
        return [name for name in settings.named_for_mesh() if ours[name] != self.settings.get(name)]


@contextmanager
def advertise(settings: Settings, address: str, whole_mesh: bool) -> Iterator[None]:
    """Make a gateway known for the length of the block, unless another one is already."""
    home = settings.home
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = FileLock(home / _LOCK)
    try:
        lock.acquire(timeout=1)
    except Timeout:
        yield
        return
    try:
        embedded = whole_mesh and not (settings.neo4j_url or settings.opensearch_url)
        server = RunningServer(address, embedded, _digests(settings, address))
        (draft := home / f"{_NOTICE}.new").touch(mode=0o600)
        draft.write_text(json.dumps(server._asdict()), encoding="utf-8")
        draft.replace(home / _NOTICE)
        yield
    finally:
        (home / _NOTICE).unlink(missing_ok=True)
        lock.release()


def running_server(home: Path) -> RunningServer | None:
    if not (home / _NOTICE).exists():
        return None
    try:
        with FileLock(home / _LOCK, blocking=False):
            (home / _NOTICE).unlink(missing_ok=True)
            return None
    except Timeout:
        return RunningServer(**json.loads((home / _NOTICE).read_bytes()))
    except OSError:  # a read-only copy of a home that was being served
        return None


def _digests(settings: Settings, salt: str) -> dict[str, str]:
    def digest(value: object) -> str:
        text = revealed(value) if isinstance(value, SecretStr) else repr(value)
        return hmac.digest(salt.encode(), text.encode(), "sha256").hex()

    return {name: digest(value) for name, value in settings}
