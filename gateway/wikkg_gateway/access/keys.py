"""API keys, and the file that holds their hashes."""

import hashlib
import os
import secrets
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal, Self

from filelock import FileLock
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from wikkg.errors import FailedPrecondition, InvalidArgument
from wikkg.messages import parse_filters
from wikkg_runtime.settings import Settings

EVERY_COLLECTION = "*"
NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}"


class Role(StrEnum):
    """Each allows what those before it do."""

    READ = "read"
    WRITE = "write"
    ADMIN = "admin"


class Key(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    name: Annotated[str, Field(pattern=f"^{NAME}$")]
    role: Role
    collections: list[str]
    sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
    # As `--filter` takes them. The key sees only the documents that meet them.
    filters: list[str] = []

    @model_validator(mode="after")
    def _check_filters(self) -> Self:
        try:
            parse_filters(self.filters)
        except InvalidArgument:
            raise ValueError("a filter is KEY=VALUE, or has <, <=, > or >=") from None
        if self.filters and self.role != Role.READ:
            raise ValueError("only a read key can have filters")
        return self

    @classmethod
    def new(
        cls, name: str, role: Role, collections: list[str], filters: Sequence[str] = ()
    ) -> tuple[Self, str]:
        """Return a key, and its secret, which is stored nowhere."""
        secret = f"wikkg_{secrets.token_urlsafe(32)}"
        key = cls(
            name=name,
            role=role,
            collections=collections,
            sha256=hashed(secret),
            filters=list(filters),
        )
        return key, secret

    def allows(self, role: Role) -> bool:
        return list(Role).index(self.role) >= list(Role).index(role)

    def reaches(self, collection: str) -> bool:
        return collection in self.collections or EVERY_COLLECTION in self.collections


class _KeyFile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    # 2 has filters, which a gateway that knows only 1 must not pass over.
    format: Literal[1, 2]
    keys: list[Key]


def hashed(secret: str) -> str:
    # A secret has 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def keys_path(settings: Settings) -> Path:
    return settings.keys_file or settings.home / "keys.json"


def read_keys(path: Path) -> list[Key]:
    try:
        return _KeyFile.model_validate_json(path.read_text("utf-8-sig", "replace")).keys
    except OSError as error:
        cause = f"{error.strerror}. `wikkg key create` makes one."
    except ValidationError as error:  # its own text would quote the file
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the file"
        cause = f"{first['msg']}, in {place}. Restore it, or make a new one."
    raise FailedPrecondition(f"Cannot read the keys in {path}: {cause}")


@contextmanager
def editing(path: Path) -> Iterator[list[Key]]:
    """Yield the keys, and save the list when the block ends. A gateway never sees half a file."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        keys = read_keys(path) if path.exists() else []
        yield keys
        with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
            saved = _KeyFile(format=2 if any(key.filters for key in keys) else 1, keys=keys)
            file.write(saved.model_dump_json(indent=2, exclude_defaults=True) + "\n")
            file.flush()
            os.fsync(file.fileno())
        if path.exists():  # it may have been opened to a gateway that runs as another user
            Path(file.name).chmod(path.stat().st_mode)
        Path(file.name).replace(path)
