"""Results go to standard output; notices and progress go to standard error."""

import re
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn
from rich.table import Table

# Documents are data: their brackets are not markup, and their escape codes are not commands.
out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")

_LOG_EVERY_SECONDS = 10

_listeners: list[set[str]] = []
_said_last_round: set[str] = set()


def plain(text: str) -> str:
    """Make text safe for a terminal, character for character."""
    return _CONTROL.sub(" ", text)


def notice(message: str) -> None:
    for heard in _listeners:
        heard.add(message)
    if not (_listeners and message in _said_last_round):
        err.print(plain(message), soft_wrap=True)


@contextmanager
def only_news() -> Iterator[None]:
    """For work that is done again and again: leave out the notices that its last round gave."""
    _listeners.append(set())
    try:
        yield
    finally:
        _said_last_round.clear()
        _said_last_round.update(_listeners.pop())


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


class Meter:
    """Shows progress, rate and time left: as a bar on a terminal, and now and then in a log."""

    def __init__(self, bar: Progress, doing: str, unit: str) -> None:
        self._bar, self._doing, self._unit = bar, doing, unit
        self._task = bar.add_task(doing, total=1, status="")
        self._began = self._logged = time.monotonic()

    def show(self, count: int, fraction: float) -> None:
        now = time.monotonic()
        elapsed = max(now - self._began, 1e-6)
        status = f"{count:,} {self._unit}, {count / elapsed:,.1f}/s"
        if fraction:  # else the total is not known
            left = timedelta(seconds=round(elapsed * (1 - fraction) / fraction))
            status = f"{fraction:.0%}, {status}, {left} left"
        self._bar.update(self._task, completed=fraction)
        self.remark(status)

    def remark(self, status: str) -> None:
        self._bar.update(self._task, status=plain(status))
        if not sys.stderr.isatty() and time.monotonic() - self._logged >= _LOG_EVERY_SECONDS:
            self._logged = time.monotonic()
            notice(f"{self._doing}: {status}")


@contextmanager
def meter(doing: str, unit: str) -> Iterator[Meter]:
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[status]}", markup=False),
    )
    with Progress(*columns, console=err, transient=True, disable=not sys.stderr.isatty()) as bar:
        yield Meter(bar, doing, unit)


def table_of(*columns: str) -> Table:
    table = Table(box=None, pad_edge=False, header_style="dim")
    for column in columns:
        table.add_column(column, overflow="fold")
    return table


def show_facts(facts: Mapping[str, str], width: int) -> None:
    for name, value in facts.items():
        if value:
            out.print(plain(f"{name:<{width}}{value}"), soft_wrap=True)
