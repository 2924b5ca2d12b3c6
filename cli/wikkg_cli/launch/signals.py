"""Left to themselves, SIGTERM and SIGHUP end a process before its temporary files are removed."""

import signal
import sys
from typing import NoReturn


def unwind_on_termination() -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:  # and not ignored, as under nohup
            signal.signal(number, _unwind)


def die_on_termination() -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == _unwind:
            signal.signal(number, signal.SIG_DFL)


def _unwind(number: int, _: object) -> NoReturn:
    die_on_termination()  # a second signal does not wait
    sys.exit(128 + number)
