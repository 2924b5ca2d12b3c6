"""The extractive reader marks a phrase in each of the best passages."""

import re
from collections.abc import AsyncGenerator
from dataclasses import replace

from wikkg_generator.answerers.protocol import Answerer
from wikkg_generator.answerers.quoting import (
    is_in_another_item,
    list_asked_for,
    quotation,
    standing_alone,
)
from wikkg_generator.evidence.appositions import named
from wikkg_generator.evidence.conflicts import Rival, is_same_statement, rivals_among
from wikkg_generator.evidence.places import Place
from wikkg_generator.inquiry import Inquiry
from wikkg_generator.proposal import Proposal
from wikkg_generator.question import Kind
from wikkg_generator.spelling import whole_words
from wikkg_runtime.text import lexicon
from wikkg_runtime.text.words import words

# The margin over "no answer" from which a reading counts as a value that its passage gives.
_FOUND = -2
# In the retriever's scores: how near the best a superseded passage must be to be reported.
_CLOSE = 0.25
_NUMBERING = re.compile(r"\s*(?:\d{1,2}(?:\.\d{1,2})+\.?|\d{1,2}[.)]|\(?[a-z]\)) +(?=[A-Z])")
_ASKS_FOR_NUMBERING = re.compile(r"\b(?:clause|section|paragraph|article|rule|step|item)\b", re.I)


class SpanAnswerer(Answerer):
    def serves(self, inquiry: Inquiry) -> bool:
        return inquiry.is_selective and inquiry.question.kind in (Kind.FACT, Kind.REASON)

    async def load(self) -> None:
        await self._models.reranker()
        await self._models.reader()

    async def probe(self) -> None:
        await self._models.probe("reader")

    async def propose(self, inquiry: Inquiry) -> AsyncGenerator[Proposal, None]:
        await inquiry.read()
        found = [it for it in inquiry.phrases() if inquiry.readings[it.extract].margin > _FOUND]
        for rival in rivals_among(inquiry.question, found) if found else ():
            inquiry.set_aside(rival)
        await self._read_superseded(inquiry)
        for place in inquiry.phrases()[:1]:
            likelihood = inquiry.readings[place.extract].likelihood
            if proposal := phrase_proposal(inquiry, place, "span", likelihood):
                yield proposal

    async def _read_superseded(self, inquiry: Inquiry) -> None:
        best = max((extract.hit.score for extract in inquiry.extracts), default=0)
        for extract, reason in inquiry.superseded[:1]:
            if not extract.is_row and extract.hit.score >= best - _CLOSE:
                reader, texts = await self._models.reader(), [(extract.subject, extract.text)]
                (reading,) = await reader.read(inquiry.question.text, texts)
                old = inquiry.marked(extract, reading)
                if reading.margin > _FOUND or any(
                    is_same_statement(old, it) for it in inquiry.phrases()
                ):
                    inquiry.rivals.append(Rival(old, reason))


def phrase_proposal(
    inquiry: Inquiry, place: Place, form: str, likelihood: float
) -> Proposal | None:
    """A phrase becomes its list if that was asked for, a reason its sentence, and a role a name."""
    place = Place(place.extract, whole_words(place.extract.window, place.span))
    question, (extract, span), phrase = inquiry.question, place, " ".join(place.text.split())
    whole = list_asked_for(question, extract, span)
    if question.kind == Kind.REASON and phrase and not extract.is_row:
        whole = standing_alone(extract, extract.sentences_around(span))
    if whole:
        return replace(quotation(extract, [whole], form), likelihood=likelihood, phrase=phrase)
    is_numbering = _is_numbering(place) and not _ASKS_FOR_NUMBERING.search(question.text)
    if not phrase or is_numbering or is_in_another_item(question, extract, span):
        return None
    proposal = Proposal("reader", form, phrase, [place.citation], extract, span, likelihood, phrase)
    role = re.sub(r"(?i)^(?:the|your|our) ", "", phrase)
    if not (question.wants_name and all(map(lexicon.is_word, words(role)))):
        return proposal
    if not (holder := named(role, inquiry.extracts)):
        return None
    citations = [holder.place.citation, place.citation]
    return replace(proposal, answer=f"{holder.name} ({role})", citations=citations)


def _is_numbering(place: Place) -> bool:
    window, (start, end) = place.extract.window, place.span
    line = window[window.rfind("\n", 0, start) + 1 :]
    return bool(
        (marker := _NUMBERING.match(line)) and end <= len(window) - len(line) + marker.end()
    )
