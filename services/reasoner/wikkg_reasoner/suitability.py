"""Where DELFT may know better than the reader.

Its strength is to weigh many sentences about one thing. Where a thing has a paragraph, the reader
sees all of that too, and DELFT tends to answer with whatever the question describes on its way.
"""

import re

import numpy as np

from wikkg_reasoner.candidates import Grounded
from wikkg_reasoner.tables import Flags, Indices, Tables
from wikkg_runtime.text.words import bare_title, content_stems

_LONG_DOCUMENT = 4  # passages
_LEADERS = 5
_NAME_WORDS = 6
_HEADING = re.compile(r"\s*#")


def may_suit(tables: Tables, kept: Indices) -> bool:
    """Tell from the pruner alone, before any gloss is embedded."""
    return tables.answer_type.in_clues or bool(_subjects(tables)[kept[:_LEADERS]].any())


def suits(grounded: Grounded, best: int) -> bool:
    """A file's name or a headline is a title too, and no answer: a sentence has to use it."""
    tables, thing, gloss = grounded.tables, grounded.things[best], grounded.glosses[best]
    if not tables.answer_type.in_clues:
        return tables.answer_type.is_entity and bool(_subjects(tables)[thing])
    opening = gloss.text[gloss.start : gloss.end] if gloss else ""
    name = content_stems(bare_title(tables.reply.things[thing].name))
    is_defined = (
        len(name) <= _NAME_WORDS and name <= content_stems(opening) and not _HEADING.match(opening)
    )
    return tables.answer_type.is_entity and (
        is_defined or thing in tables.tie_things[tables.is_named]
    )


def _subjects(tables: Tables) -> Flags:
    """For each thing: whether it has a long document, and a sentence of the evidence names it."""
    is_long: Flags = tables.passages >= _LONG_DOCUMENT
    return is_long & np.isin(np.arange(len(is_long)), tables.tie_things[tables.is_named])
