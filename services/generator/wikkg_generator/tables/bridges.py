"""A question may call a row by what only another document says of it: "the fire warden's phone"."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from wikkg.v1.collection_pb2 import Table
from wikkg_generator.evidence.appositions import named
from wikkg_generator.evidence.extracts import Extract
from wikkg_generator.evidence.places import Place
from wikkg_generator.question import Question
from wikkg_runtime.text.words import WORD, content_stems


class Bridge(NamedTuple):
    # With the row's own name in place of the description.
    question: str
    place: Place


def bridged(question: Question, table: Table, extracts: Sequence[Extract]) -> Bridge | None:
    for description in _descriptions(question, content_stems(" ".join(table.columns))):
        found = named(description, extracts)
        if found and any(found.name in cell.text for row in table.rows for cell in row.cells):
            return Bridge(question.text.replace(description, found.name), found.place)
    return None


def _descriptions(question: Question, header: set[str]) -> list[str]:
    """Return the runs of words that name no column, longest first."""
    runs: list[list[re.Match[str]]] = [[]]
    for word in WORD.finditer(question.text):
        if (content_stems(word[0]) & question.key_stems) - header:
            runs[-1].append(word)
        else:
            runs.append([])
    return sorted(
        (question.text[run[0].start() : run[-1].end()] for run in runs if run),
        key=len,
        reverse=True,
    )
