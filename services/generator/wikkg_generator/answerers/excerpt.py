"""Quotes the documents: the steps for a how, and a section for a summary."""

from collections.abc import AsyncGenerator
from dataclasses import replace
from itertools import takewhile, zip_longest

from wikkg_generator.answerers.protocol import Answerer
from wikkg_generator.answerers.quoting import (
    MOST_WORDS,
    count_words,
    list_at,
    quotation,
)
from wikkg_generator.evidence.extracts import Extract
from wikkg_generator.evidence.layout import Part
from wikkg_generator.inquiry import Inquiry
from wikkg_generator.proposal import Proposal
from wikkg_generator.question import Kind
from wikkg_generator.spelling import Span
from wikkg_runtime.text.sentences import sentence_spans
from wikkg_runtime.text.words import content_stems

_SHORT_WORDS, _PARAGRAPH_WORDS = 4, 220


class ExcerptAnswerer(Answerer):
    def serves(self, inquiry: Inquiry) -> bool:
        return inquiry.is_selective and inquiry.question.kind in (Kind.PROCEDURE, Kind.SUMMARY)

    async def propose(self, inquiry: Inquiry) -> AsyncGenerator[Proposal, None]:
        kind, prose = inquiry.question.kind, [e for e in await inquiry.ranked() if not e.is_row]
        if kind == Kind.SUMMARY and prose:
            yield _summary(inquiry, prose)
        elif kind == Kind.PROCEDURE and prose:
            await inquiry.read(1)
            best, logit = (await best_sentences(inquiry, prose[0]))[0]
            proposal = quotation(prose[0], [_steps(prose[0], best)], "steps")
            yield replace(proposal, features={"sentence_relevance": logit})


async def best_sentences(inquiry: Inquiry, extract: Extract) -> list[tuple[Span, float]]:
    lead = f"{extract.subject.rpartition(' › ')[2]}: " * bool(extract.subject)
    texts = [lead + extract.window[slice(*span)] for span in extract.sentences]
    logits = await (await inquiry.models.reranker()).relevance(inquiry.question.text, texts)
    inquiry.note_read([extract])
    return sorted(zip(extract.sentences, logits.tolist(), strict=True), key=lambda it: -it[1])


def _steps(extract: Extract, best: Span) -> Span:
    """Take the list that the best sentence is in or next to, and else its paragraph."""
    part = extract.part_at(best[0])
    if whole := list_at(extract, best[0]):
        return whole
    beside = [p for p in extract.parts if p.start < extract.end and p.end > extract.start]
    for other in beside:
        is_numbered = other.items and extract.window[other.items[0][0]].isdigit()
        if is_numbered and abs(beside.index(other) - beside.index(part)) <= 1:
            return other.start, other.end
    start, end = max(part.start, extract.start), min(part.end, extract.end)
    return (
        (start, end) if count_words(extract, (start, end)) <= _PARAGRAPH_WORDS else (best[0], end)
    )


def _summary(inquiry: Inquiry, extracts: list[Extract]) -> Proposal:
    """Take a sentence of each paragraph in turn, from the section whose heading fits best."""
    asked = inquiry.question.key_stems

    def fit(extract: Extract) -> tuple[int, int]:
        titled = content_stems(f"{extract.subject} {extract.hit.document_id}")
        return len(asked & titled), len(asked & content_stems(extract.heading))

    extract = max(extracts, key=fit)
    inquiry.note_read([extract])
    position = extract.parts.index(extract.part_at(extract.start))
    before = takewhile(lambda part: not part.heading, reversed(extract.parts[:position]))
    after = takewhile(lambda part: not part.heading, extract.parts[position:])
    is_of_whole = (
        not (asked & content_stems(extract.heading)) or extract.heading == extract.hit.title
    )
    parts = [p for p in extract.parts if not p.heading] if is_of_whole else [*before, *after]
    queues = [
        _by_substance(extract.window, span) for part in sorted(parts) for span in _points(part)
    ]
    chosen, room = [], MOST_WORDS
    for span in (span for turn in zip_longest(*queues) for span in turn if span):
        if (size := count_words(extract, span)) <= room:
            chosen.append(span)
            room -= size
    return quotation(extract, sorted(chosen) or extract.sentences[:1], "summary")


def _points(part: Part) -> list[Span]:
    return list(part.items) or [(part.start, part.end)]


def _by_substance(text: str, point: Span) -> list[Span]:
    """A sentence with a figure comes first. A label of a word or two goes with what follows it."""
    spans, start = [], point[0]
    for _, end in sentence_spans(text[slice(*point)]):
        sentence = text[start : point[0] + end]
        if len(sentence.split()) > _SHORT_WORDS or point[0] + end == point[1]:
            spans.append((point[0] + end - len(sentence.lstrip()), point[0] + end))
            start = point[0] + end
    whole = [span for span in spans if not text[span[0]].islower() and text[span[0]] != "|"]
    return sorted(whole, key=lambda span: not any(map(str.isdigit, text[span[0] + 3 : span[1]])))
