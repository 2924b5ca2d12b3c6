"""A conversation on the terminal."""

import importlib
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress

from wikkg.errors import InvalidArgument
from wikkg.messages import Filters
from wikkg_cli.launch.connection import connect
from wikkg_cli.queries.runner import Notices
from wikkg_cli.queries.views import show_answer
from wikkg_cli.terminal import notice, out, plain
from wikkg_runtime.settings import Settings

_TURNS = 12
_NEW, _QUIT = "/new", "/quit"


def converse(
    settings: Settings, collections: Sequence[str], filters: Filters, explain: bool
) -> None:
    history, notices = deque[tuple[str, str]](maxlen=_TURNS), Notices(settings)
    with connect(settings) as client:
        for name in collections:  # a wrong name fails before anything is typed
            client.get_collection(name)
        for question in _questions():
            if question == _NEW:
                history.clear()
                continue
            try:
                reply = client.ask(
                    question, collection=collections, filters=filters, history=list(history)
                )
            except InvalidArgument as error:
                notice(f"error: {error}")
                continue
            notices.tell(reply)
            if reply.resolved_question != question:
                out.print(plain(f"Taken as: {reply.resolved_question}"), style="dim")
            show_answer(reply, explain)
            out.print()
            history += [("user", reply.resolved_question), ("assistant", reply.answer)]


def _questions() -> Iterator[str]:
    if is_typed := sys.stdin.isatty():
        with suppress(ImportError):  # it gives `input` its line editing, where there is one
            importlib.import_module("readline")
        notice(f"Ask a question. {_NEW} forgets the earlier ones, and {_QUIT} or Ctrl-D ends.")
    with suppress(EOFError):
        while (line := input("> " * is_typed).strip()) != _QUIT:
            if line:
                yield line.encode(errors="replace").decode()
