"""Runs `link`, `search` and `ask`, for one text or for a file of them."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from wikkg import Client
from wikkg.errors import InvalidArgument
from wikkg.v1.gateway_pb2 import AskResponse, LinkResponse, SearchResponse, StageNote
from wikkg_cli.launch.connection import connect
from wikkg_cli.queries.views import print_json
from wikkg_cli.terminal import notice
from wikkg_formats.streams import parse_record, text_lines
from wikkg_runtime.settings import Settings

Reply = TypeVar("Reply", LinkResponse, SearchResponse, AskResponse)


def query(
    text: str | None,
    batch: Path | None,
    settings: Settings,
    call: Callable[[Client, str], Reply],
    show: Callable[[Reply], None] | None,
) -> bool:
    """Print each reply, as JSON unless there is `show`. Return whether all went well."""
    if (text is None) == (batch is None):
        raise InvalidArgument("Give either a text or --batch FILE.")
    notices = Notices(settings)

    def run(client: Client, text: str) -> Reply:
        notices.tell(reply := call(client, text))
        return reply

    with connect(settings) as client:
        if batch:
            return _each_line(batch, settings, lambda text: print_json(run(client, text)))
        (show or print_json)(run(client, text or ""))
        return True


class Notices:
    """Says what was left out of replies, each thing once."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._told = settings, set[str]()

    def tell(self, reply: Reply) -> None:
        degraded: Sequence[StageNote] = () if isinstance(reply, LinkResponse) else reply.degraded
        notes = [f"The {note.stage} was left out. {note.reason}" for note in degraded]
        notes += [note.reason for note in reply.skipped if _is_news(note, reply, self._settings)]
        if not isinstance(reply, LinkResponse) and reply.HasField("encoding"):
            percent = 100 * reply.encoding.done // reply.encoding.total
            notes.append(
                f"{percent}% of the passages are encoded. The rest are found by words only."
            )
        for note in notes:
            if note not in self._told:
                self._told.add(note)
                notice(note)


def _is_news(skipped: StageNote, reply: Reply, settings: Settings) -> bool:
    """Searching without a graph is a fair choice, so a home hears of it once. Linking needs one."""
    if skipped.stage != "linker" or isinstance(reply, LinkResponse):
        return True
    with suppress(OSError):
        if (told := settings.home / "told-of-no-graph").exists():
            return False
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        told.touch()
    return True


def _each_line(path: Path, settings: Settings, run: Callable[[str], None]) -> bool:
    """A line that fails gets a line of output too, so that the two files stay in step."""
    complete = True
    for number, line in text_lines(path, settings.max_request_bytes):
        try:
            text = parse_record(line).get("text")
            if not isinstance(text, str):
                raise InvalidArgument('The record has no "text". Give it one.')
            run(text)
        except InvalidArgument as error:
            notice(f"{path}, line {number}: {error}")
            print(
                json.dumps({"error": {"code": error.code.name, "message": str(error)}}), flush=True
            )
            complete = False
    return complete
