"""Cuts passages at their headings, so that each piece is read under its own subject."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from wikkg.v1.generator_pb2 import Citation
from wikkg.v1.retriever_pb2 import Hit, Source, Surroundings
from wikkg_generator.evidence.layout import Part, parts_of
from wikkg_generator.spelling import Span
from wikkg_runtime.text.citations import citation, subject_of
from wikkg_runtime.text.sentences import sentence_spans

_TITLE_CHARACTERS = 200
# A download may be named so, and a model would give the name as an answer.
_HASH = re.compile(r"[0-9a-f-]{16,}")
# With its column's name, a cell of this many words is prose.
_PROSE_WORDS = 14


@dataclass(eq=False)
class Extract:
    """A passage, or the part of it under one heading. Positions count in `window`."""

    hit: Hit
    source: Source
    # The passage with its surroundings, and where in that it begins.
    window: str
    offset: int
    start: int
    end: int
    heading: str = ""
    parts: list[Part] = field(default_factory=list)
    # The question's names and years that hold for its whole document.
    concerns: str = ""
    # The reranker's logit.
    relevance: float = 0.0

    @classmethod
    def whole(cls, hit: Hit, source: Source | None = None) -> "Extract":
        return cls(hit, source or Source(), hit.text, 0, 0, len(hit.text))

    @property
    def text(self) -> str:
        return self.window[self.start : self.end]

    @property
    def is_row(self) -> bool:
        return self.hit.HasField("table")

    @property
    def is_only_for_planning(self) -> bool:
        """A reader takes the wrong cell of a row of figures, or one row of several, and is sure."""
        is_planned = any(table.position == self.hit.table for table in self.source.tables)
        longest = max(len(cell.split()) for cell in self.text.split("; "))
        return self.is_row and is_planned and "; " in self.text and longest < _PROSE_WORDS

    @property
    def subject(self) -> str:
        title = "" if _HASH.fullmatch(self.hit.title) else self.hit.title[:_TITLE_CHARACTERS]
        above = subject_of(title, self.hit.context)
        own = above if self.heading in above.split(" › ") else subject_of(above, self.heading)
        return subject_of(self.concerns, own)

    @property
    def with_subject(self) -> str:
        return f"{self.subject}: {self.text}" if self.subject else self.text

    @property
    def provenance(self) -> str:
        """What its document says of itself, which holds for every part of it."""
        path = re.sub(r"[_/]", " ", self.hit.document_id)
        return f"{path}\n{self.hit.title}\n{self.source.opening}"

    @cached_property
    def sentences(self) -> list[Span]:
        spans = [(0, len(self.text))] if self.is_row else sentence_spans(self.text)
        return [(self.start + start, self.start + end) for start, end in spans]

    def sentences_around(self, span: Span) -> Span:
        touched = [s for s in self.sentences if s[0] < span[1] and s[1] > span[0]] or [span]
        return touched[0][0], touched[-1][1]

    def part_at(self, position: int) -> Part:
        before = [part for part in self.parts if part.start <= position]
        return before[-1] if before else Part(self.start, self.end)

    def cite(self, span: Span) -> Citation:
        """A span may run beyond the passage, as a list does that a page has cut in two."""
        first = min(span[0], self.offset)
        widened = Hit()
        widened.CopyFrom(self.hit)
        widened.text = self.window[first : max(span[1], self.offset + len(self.hit.text))]
        for location in widened.locations[1:]:
            location.start += self.offset - first
        return citation(widened, (span[0] - first, span[1] - first))


def extracts_of(hit: Hit, source: Source) -> Iterator[Extract]:
    if hit.HasField("table"):
        yield Extract.whole(hit, source)
        return
    around = source.surroundings.get(hit.passage_id, Surroundings())
    window, offset = around.before + hit.text + around.after, len(around.before)
    parts, stop = parts_of(window), offset + len(hit.text)
    heading, run = "", list[Part]()
    for part in [*(part for part in parts if part.start < stop), Part(stop, stop, "The end")]:
        if not part.heading:
            run += [part] * (part.end > offset)
            continue
        if run:
            start, end = max(offset, run[0].start), min(stop, run[-1].end)
            yield Extract(hit, source, window, offset, start, end, heading, parts)
        heading, run = part.heading, []
