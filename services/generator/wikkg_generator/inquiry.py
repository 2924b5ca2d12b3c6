"""One question, its evidence, and what the models have made of them so far."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from wikkg.errors import InvalidArgument, WikKGError
from wikkg.v1.generator_service_pb2 import READER_CONTEXT_UNSPECIFIED, GenerateRequest
from wikkg.v1.retriever_pb2 import Hit, Source
from wikkg_generator.evidence.conflicts import Rival
from wikkg_generator.evidence.editions import Superseded, superseded, without_settled_year
from wikkg_generator.evidence.extracts import Extract, extracts_of
from wikkg_generator.evidence.places import Place
from wikkg_generator.evidence.senses import of_chosen_senses
from wikkg_generator.evidence.subjects import (
    concerns_of,
    is_about_sibling,
    lacking_names,
    what_it_is_not_about,
)
from wikkg_generator.quantities import whole_quantity
from wikkg_generator.question import NEGATION, Kind, Question
from wikkg_generator.spelling import whole_words
from wikkg_runtime.models import Embedder, Models, Reading, Verdict, Written
from wikkg_runtime.observability.telemetry import stage
from wikkg_runtime.text.analysers import is_english

# In the reranker's logits: a point of the retriever's score, being off the subject, and seeming so.
_BY_RETRIEVAL, _OFF_SUBJECT, _UNLIKELY = 4, 20, 3
# For a how-to question the retriever was the better judge, on a manual's dev questions.
_STEPS_BY_RETRIEVAL = 30
_OF_THE_HEAD = 0.9
_RERANKED, _RERANKED_MARGIN = 8, 0.4
_READ, _READ_MARGIN = 3, 4


@dataclass
class Inquiry:
    request: GenerateRequest
    question: Question
    models: Models
    # It embeds single words and short names, and remembers them.
    embedder: Embedder
    # In the retriever's order.
    extracts: list[Extract]
    superseded: list[Superseded] = field(default_factory=list)
    readings: dict[Extract, Reading] = field(default_factory=dict)
    rivals: list[Rival] = field(default_factory=list)
    written: Written | None = None
    verdicts: dict[tuple[str, str], Verdict] = field(default_factory=dict)
    # The probability that the answer is in a table, and that it has to be computed from one.
    in_table: float = 0.0
    computed: float = 0.0
    # By a table's best row, the words elsewhere that say which of its rows the question means.
    bridges: dict[Extract, Place] = field(default_factory=dict)
    passages_read: dict[str, None] = field(default_factory=dict)
    # By step, why it failed.
    degraded: dict[str, str] = field(default_factory=dict)
    _ranked: list[Extract] | None = None

    @classmethod
    async def open(cls, request: GenerateRequest, models: Models, embedder: Embedder) -> "Inquiry":
        question = Question(request.question, request.encoders.language)
        inquiry = cls(request, question, models, embedder, [])
        sources = {source.document_id: source for source in request.found.sources}
        if not inquiry.is_selective:
            return replace(inquiry, extracts=list(map(Extract.whole, request.found.passages)))
        extracts = [
            extract
            for hit in request.found.passages
            for extract in extracts_of(hit, sources.get(hit.document_id, Source()))
        ]
        for extract in extracts:
            if not is_about_sibling(question, extract):
                extract.concerns = concerns_of(question, extract)
        extracts = await of_chosen_senses(embedder, request.chosen_senses, extracts)
        inquiry.superseded = superseded(question, extracts)
        outdated = {extract for extract, _ in inquiry.superseded}
        inquiry.extracts = [extract for extract in extracts if extract not in outdated]
        if outdated and inquiry.extracts:
            question.text = without_settled_year(question, inquiry.extracts[0])
        return inquiry

    @property
    def is_selective(self) -> bool:
        """The published pipelines have one model read every passage, and ours know only English."""
        request = self.request
        return request.context == READER_CONTEXT_UNSPECIFIED and is_english(
            request.encoders.language
        )

    @property
    def readable(self) -> list[Extract]:
        is_planned = self.question.kind == Kind.FACT
        return [it for it in self.extracts if not (is_planned and it.is_only_for_planning)]

    async def ranked(self) -> list[Extract]:
        """Return the extracts that are worth reading, best first."""
        if self._ranked is None:
            best = max((extract.hit.score for extract in self.extracts), default=0)
            near = [it for it in self.readable if self._score(it) >= best - _RERANKED_MARGIN]
            near = sorted(near, key=self._score, reverse=True)[:_RERANKED]
            reranker = await self.models.reranker()
            logits = await reranker.relevance(self.question.text, [e.with_subject for e in near])
            for extract, logit in zip(near, logits.tolist(), strict=True):
                extract.relevance = logit
            self._ranked = sorted(near, key=self.merit, reverse=True)
        return self._ranked

    @property
    def ranked_so_far(self) -> list[Extract]:
        return self._ranked or []

    def merit(self, extract: Extract) -> float:
        lacking = lacking_names(self.question, [extract.provenance, extract.with_subject])
        # As "What is not covered" is, to a question of what is.
        is_opposite = bool(NEGATION.search(extract.heading)) > bool(
            NEGATION.search(self.question.text)
        )
        weight = _STEPS_BY_RETRIEVAL if self.question.kind == Kind.PROCEDURE else _BY_RETRIEVAL
        return (
            extract.relevance
            + weight * self._score(extract)
            - _OFF_SUBJECT * bool(what_it_is_not_about(self.question, extract))
            - _UNLIKELY * (bool(lacking) + is_opposite)
        )

    def _score(self, extract: Extract) -> float:
        """The retriever finds a name only at a document's head, though all of that is about it."""
        own = extract.hit.score
        scores = [it.hit.score for it in self.extracts if it.source is extract.source]
        return own + _OF_THE_HEAD * (max(scores, default=own) - own) * bool(extract.concerns)

    async def read(self, count: int = _READ) -> dict[Extract, Reading]:
        """Have the extractive reader read the best few."""
        ranked = await self.ranked()
        close = [e for e in ranked[:count] if self.merit(e) >= self.merit(ranked[0]) - _READ_MARGIN]
        if unread := [extract for extract in close if extract not in self.readings]:
            reader, texts = await self.models.reader(), [(e.subject, e.text) for e in unread]
            self.readings |= zip(unread, await reader.read(self.question.text, texts), strict=True)
            self.note_read(unread)
        return {extract: self.readings[extract] for extract in close}

    def phrases(self) -> list[Place]:
        """Return what the extractive reader has marked, the most promising first."""

        def promise(extract: Extract) -> float:
            return self.readings[extract].margin + self.merit(extract)

        read = sorted(self.readings, key=promise, reverse=True)
        return [self.marked(extract, self.readings[extract]) for extract in read]

    def marked(self, extract: Extract, reading: Reading) -> Place:
        span = extract.start + reading.start, extract.start + reading.end
        span = whole_words(extract.window, span)
        return Place(extract, whole_quantity(extract.window, span, self.question.stems))

    def linked_to(self, extract: Extract) -> list[Extract]:
        """Return the other ends of its hops, which hold the rest of a question of two steps."""
        hit = extract.hit
        return [
            other
            for other in self.extracts
            if other.hit.passage_id == hit.hop.from_passage_id
            or other.hit.hop.from_passage_id == hit.passage_id
            or (other.hit is not hit and _is_named(hit) and _is_named(other.hit))
        ]

    def set_aside(self, rival: Rival) -> None:
        """Keep a value for the reply's conflicts, and it and its copies from later answerers."""
        self.rivals.append(rival)
        holder = rival.against and rival.against.extract
        copies = {it for it in self.extracts if it.text == rival.place.extract.text} - {holder}
        for extract in copies:
            self.readings.pop(extract, None)
        for extracts in (self.extracts, self.ranked_so_far):
            extracts[:] = [extract for extract in extracts if extract not in copies]

    @contextmanager
    def optional(self, step: str) -> Iterator[None]:
        """One answerer can do without another, and an answer can be judged without NLI."""
        try:
            with stage(step):
                yield
        except InvalidArgument:
            raise  # the request is at fault, not the step
        except WikKGError as error:
            self.degraded.setdefault(step, str(error))

    def note_read(self, extracts: Sequence[Extract]) -> None:
        self.passages_read |= dict.fromkeys(extract.hit.passage_id for extract in extracts)


def _is_named(hit: Hit) -> bool:
    return hit.HasField("hop") and not hit.hop.from_passage_id
