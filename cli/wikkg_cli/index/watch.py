"""Follows folders, and indexes them whenever they have changed and come to rest.

It looks rather than listens: a share sends no events for what other machines write to it, and none
when it is mounted again.
"""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from wikkg import Client
from wikkg.errors import DeadlineExceeded, ResourceExhausted, Unavailable
from wikkg_cli.index.folders import index
from wikkg_cli.index.run import IndexOptions
from wikkg_cli.index.sources import Stamp, is_readable, printable, stamp_of, walk
from wikkg_cli.terminal import notice, only_news
from wikkg_runtime.settings import Settings

_PAUSE_SECONDS, _RETRY_SECONDS = 1, 5
# Looking at a large folder takes at most a tenth of the time.
_REST = 9
# One file that is always being written must not keep the others waiting.
_MOST_LOOKS = 30


def watch(
    client: Client, settings: Settings, paths: Sequence[Path], options: IndexOptions
) -> NoReturn:
    options, indexed = replace(options, prune=True), _stamps(paths)
    with only_news():
        index(client, settings, paths, options)
    notice("Watching for changes. Ctrl-C ends it.")
    options = replace(options, replace=False)  # it would send every file again each time
    while True:
        if (stamps := _at_rest(paths, indexed)) == indexed:
            continue
        there = [path for path in paths if os.path.exists(path)]  # noqa: PTH110
        try:
            with only_news():
                for path in set(paths) - set(there):
                    notice(f"{printable(path)} is not there. Its documents are kept until it is.")
                if there:
                    index(client, settings, there, options)
            indexed = stamps
        except (DeadlineExceeded, ResourceExhausted, Unavailable, OSError) as error:
            notice(f"{error} Trying again.")
            time.sleep(_RETRY_SECONDS)


def _at_rest(paths: Sequence[Path], last: dict[Path, Stamp]) -> dict[Path, Stamp]:
    """An editor saves in steps, and between two of them the file may be empty or gone."""
    pause = float(_PAUSE_SECONDS)
    for _ in range(_MOST_LOOKS):
        time.sleep(pause)
        began, before, last = time.monotonic(), last, _stamps(paths)
        pause = max(_PAUSE_SECONDS, _REST * (time.monotonic() - began))
        if last == before:
            time.sleep(pause - _PAUSE_SECONDS)
            break
    return last


def _stamps(paths: Sequence[Path]) -> dict[Path, Stamp]:
    stamps = {}
    for top in paths:
        found = filter(is_readable, walk(top, lambda _: None))
        for path in found if os.path.isdir(top) else [top]:  # noqa: PTH112
            with suppress(OSError):
                stamps[path] = stamp_of(path.stat())
    return stamps
