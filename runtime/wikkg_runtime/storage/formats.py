"""The version of something stored, and the migrations that bring older ones up to it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from wikkg.errors import FailedPrecondition

Target = TypeVar("Target")


@dataclass(frozen=True)
class Format(Generic[Target]):
    """The first migration takes version 1 to 2, and so on. A released one never changes."""

    migrations: Sequence[Callable[[Target], Any]] = ()

    @property
    def version(self) -> int:
        return 1 + len(self.migrations)

    def check(self, found: int, what: object) -> None:
        if found > self.version:
            raise FailedPrecondition(
                f"{what} has format {found}, and this WikKG reads format {self.version}. "
                "Upgrade WikKG; it has not been touched."
            )

    def migrate(self, target: Target, found: int, what: object) -> None:
        """It is for the caller to store the result and the new version in one atomic write."""
        self.check(found, what)
        for migration in self.migrations[found - 1 :]:
            migration(target)
