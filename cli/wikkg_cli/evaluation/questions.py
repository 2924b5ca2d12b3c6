"""Reads questions from JSON Lines, from a table, or from TREC topics."""

import csv
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wikkg.errors import InvalidArgument
from wikkg_formats.streams import content_suffix, parse_record, read_text, text_lines
from wikkg_formats.tables import Table, field_name, find_table, table_records

_MAX_LINE = 10_000_000
# What each field may be called, in lower case and with "_" for spaces.
_ID = ("_id", "id", "qid", "query_id", "question_id")
_TEXT = ("question", "query", "text")
_ANSWERS = ("answers", "answer")
_DOCUMENTS = ("documents", "document", "document_ids", "document_id")
_TOPIC = re.compile(r"<num>\s*(?:Number:)?\s*([^\s<]+).*?<title>\s*(?:Topic:)?([^<]+)", re.DOTALL)

Record = tuple[int, dict[str, Any]]


class _Unquoted(csv.excel_tab):
    quoting = csv.QUOTE_NONE


@dataclass(frozen=True)
class Question:
    id: str
    text: str
    answers: tuple[str, ...] = ()
    documents: tuple[str, ...] = ()
    # The QIDs that it mentions, or None if it was not labelled for that.
    entities: tuple[str, ...] | None = None
    # Whether its answers are given as none, so that the right reply is a refusal.
    is_unanswerable: bool = False

    @property
    def is_asked(self) -> bool:
        return bool(self.answers) or self.is_unanswerable


def read_questions(path: Path) -> list[Question]:
    """Read them all, or refuse the file: a score over some of the questions would mislead."""
    is_json = content_suffix(path) in (".jsonl", ".ndjson", ".json")
    questions: dict[str, Question] = {}
    for line, record in _json_records(path) if is_json else _text_records(path):
        try:
            question = _question(record, str(len(questions) + 1))
            if questions.setdefault(question.id, question) is not question:
                raise InvalidArgument(
                    f"An earlier question has the id {question.id!r}. Change one."
                )
        except InvalidArgument as error:
            raise InvalidArgument(f"{path}, line {line}: {error}") from None
    if not questions:
        raise InvalidArgument(f"{path} holds no questions.")
    return list(questions.values())


def _json_records(path: Path) -> Iterator[Record]:
    for number, line in text_lines(path, _MAX_LINE):
        try:
            yield number, parse_record(line)
        except InvalidArgument as error:
            raise InvalidArgument(f"{path}, line {number}: {error}") from None


def _text_records(path: Path) -> Iterator[Record]:
    text = read_text(path)
    if "<top>" in text:
        for topic in _TOPIC.finditer(text):
            line = text.count("\n", 0, topic.start()) + 1
            yield line, {"id": topic[1], "text": " ".join(topic[2].split())}
    elif table := find_table(text, _TEXT):
        yield from _table_records(path, table)
    elif all(line.strip().count("\t") == 1 for line in text.splitlines() if line.strip()):
        # A topic may begin with a quotation mark of its own, so only quoted ids mean quoting.
        dialect = csv.excel_tab if text.startswith('"') else _Unquoted
        for number, cells in enumerate(csv.reader(text.splitlines(), dialect), 1):
            if any(cells):
                yield number, dict(zip(("id", "text"), cells, strict=False))
    else:
        raise InvalidArgument(
            f'{path} has no column named "question", and is not TREC topics. Add a header row.'
        )


def _table_records(path: Path, table: Table) -> Iterator[Record]:
    for line, cells in table_records(table):
        if isinstance(cells, InvalidArgument):
            raise InvalidArgument(f"{path}, line {line}: {cells}")
        listed = cells.keys() & {*_ANSWERS, *_DOCUMENTS, "entities"}
        yield line, cells | {name: _list_in_cell(cells[name]) for name in listed}


def _list_in_cell(cell: str) -> Any:
    try:
        return json.loads(cell) if cell.startswith(('["', "[]")) else cell.split("|")
    except ValueError:
        return [cell]


def _question(record: dict[str, Any], default_id: str) -> Question:
    nested = record.get("metadata")
    fields = {
        field_name(k): v for k, v in ((nested if isinstance(nested, dict) else {}) | record).items()
    }

    def values(names: tuple[str, ...]) -> tuple[str, ...]:
        found = next((fields[name] for name in names if name in fields), None)
        listed = (
            value.get("qid") if isinstance(value, dict) else value
            for value in (found if isinstance(found, list) else [found])
        )
        return tuple(filter(None, (_as_text(value) for value in listed if value is not None)))

    if not values(_TEXT):
        raise InvalidArgument('It has no "question". Give it one, or remove it.')
    return Question(
        id=(*values(_ID), default_id)[0],
        text=values(_TEXT)[0],
        answers=values(_ANSWERS),
        documents=values(_DOCUMENTS),
        entities=values(("entities",)) if "entities" in fields else None,
        is_unanswerable=not values(_ANSWERS)
        and (_flagged(fields) or any(fields.get(name) == [] for name in _ANSWERS)),
    )


def _flagged(fields: dict[str, Any]) -> bool:
    """An empty cell may be one that nobody has filled in yet, so it takes a column to say so."""
    return _as_text(fields.get("answerable", "")).lower() in ("no", "false", "0")


def _as_text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
