"""An attached collection's folder in the home. Only a local command makes one; no call can."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from wikkg.errors import FailedPrecondition, InvalidArgument
from wikkg_retriever.records import NONE, EncoderNames
from wikkg_retriever.stores.embedded import EmbeddedStore
from wikkg_runtime.storage.formats import Format

FORMAT = Format[dict[str, Any]]()
MANIFEST = "attachment.json"
# The name of the one collection in a folder's embedded store.
PASSAGES = "passages"
LEXICAL = EncoderNames(NONE, NONE)

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")


@dataclass(frozen=True)
class Pinned:
    """An index, and the digest that it had when it was checked against the passages."""

    # Absolute, or within the collection's folder.
    path: str
    digest: str


@dataclass(frozen=True)
class Attachment:
    name: str
    dense: str
    sparse: str
    # By channel: "colbert", "splade" or "bm25".
    indexes: dict[str, Pinned]

    @property
    def encoders(self) -> EncoderNames:
        return EncoderNames(self.dense, self.sparse)

    def write(self, folder: Path) -> None:
        (folder / MANIFEST).write_text(json.dumps({"format": FORMAT.version, **asdict(self)}))

    @classmethod
    def read(cls, folder: Path) -> Self:
        fields = json.loads((folder / MANIFEST).read_bytes())
        FORMAT.migrate(fields, fields.pop("format"), folder)
        indexes = {channel: Pinned(**pinned) for channel, pinned in fields.pop("indexes").items()}
        return cls(**fields, indexes=indexes)


def root_of(home: Path) -> Path:
    return home / "attached"


def folder_of(home: Path, name: str) -> Path:
    if not _NAME.fullmatch(name):
        raise InvalidArgument(
            f"A collection cannot be called {name!r}. Use up to 64 letters, digits, '_', '.' and "
            "'-', beginning with a letter or digit."
        )
    return root_of(home) / name


def open_passages(folder: Path, lock_timeout: float) -> EmbeddedStore:
    return EmbeddedStore(folder / "passages.sqlite", lock_timeout)


def doc_numbers_file(folder: Path, channel: str) -> Path:
    """It holds, for each passage in order, its number in the channel's Lucene index, or -1."""
    return folder / f"{channel}.npy"


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yield a hidden folder that becomes `folder`, all at once, if the block succeeds."""
    folder.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.parent.mkdir(mode=0o700, exist_ok=True)
    staging = folder.with_name(f".{folder.name}.new")
    try:
        lock = FileLock(folder.with_name(f".{folder.name}.lock")).acquire(blocking=False)
    except Timeout:
        raise FailedPrecondition(
            f"Another command is making {folder.name!r}. Let that one finish."
        ) from None
    with lock:
        shutil.rmtree(staging, ignore_errors=True)  # what a killed command left
        staging.mkdir()
        try:
            yield staging
            if not (folder / MANIFEST).exists():  # a read that raced a drop can leave a folder
                shutil.rmtree(folder, ignore_errors=True)
            staging.rename(folder)
        finally:
            shutil.rmtree(staging, ignore_errors=True)


def remove(folder: Path) -> None:
    """The collection goes at once, and its files after that."""
    doomed = folder.with_name(f".{folder.name}.old")
    shutil.rmtree(doomed, ignore_errors=True)
    shutil.rmtree(folder.rename(doomed))
