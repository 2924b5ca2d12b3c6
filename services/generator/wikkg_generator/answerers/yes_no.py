"""Answers yes or no, with the sentence that says so."""

import asyncio
import re
from collections.abc import AsyncGenerator
from dataclasses import replace

from wikkg_generator.answerers.excerpt import best_sentences
from wikkg_generator.answerers.prompt import ANSWER, YES_OR_NO, build_prompt
from wikkg_generator.answerers.protocol import Answerer
from wikkg_generator.answerers.quoting import SENTENCE_WORDS, count_words, quotation, standing_alone
from wikkg_generator.citations import cite
from wikkg_generator.evidence.extracts import Extract
from wikkg_generator.evidence.layout import ITEM
from wikkg_generator.evidence.passages import close_extracts
from wikkg_generator.evidence.places import Place
from wikkg_generator.evidence.subjects import lacking_names
from wikkg_generator.inquiry import Inquiry
from wikkg_generator.proposal import Proposal
from wikkg_generator.question import NEGATION, Kind
from wikkg_generator.verification.claims import affirmation
from wikkg_generator.verification.support import share
from wikkg_runtime.models import Written
from wikkg_runtime.text.words import content_stems

# In the reranker's logits: for a sentence's cosine with the question, its share of the question's
# words, having the extractive reader's span, and being no sentence.
_BY_COSINE, _BY_WORDS, _BY_MARK, _FRAGMENT = 12, 4, 1.5, 5
# And how far behind the best a related one may be.
_RELATED = 4
_DECIDED, _TOKENS = 0.5, 8
_FORBIDS = re.compile(
    r"(?i)\b(?:only|nobody|nothing|un[a-z]+(?:ed|id|ble)|non-\w+|banned|prohibited|forbidden|must"
    r"|exclud\w+|except|instead|refus\w+)\b"
)
_QUALIFIES = re.compile(r"(?:But|However|Except|Unless|Only|Otherwise)\b")


class YesNoAnswerer(Answerer):
    def serves(self, inquiry: Inquiry) -> bool:
        return inquiry.is_selective and inquiry.question.kind == Kind.YES_NO

    async def propose(self, inquiry: Inquiry) -> AsyncGenerator[Proposal, None]:
        if not (extracts := list(await inquiry.read(2))):
            return
        question, together = inquiry.question, close_extracts(inquiry.extracts)
        if lacking_names(question, [extracts[0].provenance, extracts[0].with_subject]) and not (
            lacking_names(question, [extract.with_subject for extract in together])
        ):
            yield await self._comparison(inquiry, together)
            return
        # If the best sentence settles nothing, the next may.
        best, *others = await _telling_sentences(inquiry, extracts)
        proposal = await self._verdict(inquiry, *best)
        for other in others if proposal.answerer == "excerpt" else ():
            if (decided := await self._verdict(inquiry, *other)).answerer == "yes_no":
                proposal = decided
        yield proposal

    async def _verdict(self, inquiry: Inquiry, place: Place, fit: dict[str, float]) -> Proposal:
        grounds = replace(place.extract, start=place.span[0], end=place.span[1])
        pair = grounds.with_subject, affirmation(inquiry.question.text)
        (verdict,) = await (await self._models.nli()).judge([pair])
        lean = verdict.entailment - verdict.contradiction
        word = "Yes" if lean > 0 else "No"
        # Both models also say no to whatever a sentence does not mention.
        is_stated = lean > 0 or NEGATION.search(grounds.text) or _FORBIDS.search(grounds.text)
        is_agreed = bool(is_stated) and abs(lean) > _DECIDED
        if is_agreed:
            is_agreed = (await self._write(inquiry, [grounds], YES_OR_NO)).text.title() == word
        features = fit | {
            "decided": abs(lean),
            "agreed": is_agreed,
            "affirms": is_agreed and lean > 0,
        }
        quoted = replace(quotation(place.extract, [place.span], "yes_no"), features=features)
        # Where the models differ, the sentence speaks for itself.
        return (
            replace(quoted, answerer="yes_no", answer=f"{word}. {quoted.answer}")
            if is_agreed
            else quoted
        )

    async def _comparison(self, inquiry: Inquiry, extracts: list[Extract]) -> Proposal:
        """No one sentence says whether two things are alike."""
        written = await self._write(inquiry, extracts, ANSWER)
        inquiry.note_read(extracts)
        answer, places = cite(inquiry.question.text, written.text, extracts)
        citations, (extract, span) = (
            [it.citation for it in places],
            next(iter(places), (None, (0, 0))),
        )
        return Proposal(
            "yes_no", "comparison", answer, citations, extract, span, written.likelihood
        )

    async def _write(self, inquiry: Inquiry, extracts: list[Extract], template: str) -> Written:
        writer, question = await self._models.writer(), inquiry.question.text
        prompt = await asyncio.to_thread(build_prompt, writer, question, extracts, template)
        return await writer.write({prompt.text: 1}, beams=1, max_tokens=_TOKENS)


async def _telling_sentences(
    inquiry: Inquiry, extracts: list[Extract]
) -> list[tuple[Place, dict[str, float]]]:
    """Return the best sentence, and the next if that is close, each with its features."""
    logits = {
        Place(it, span): logit
        for it in extracts
        for span, logit in await best_sentences(inquiry, it)
    }
    asked, *vectors = await inquiry.embedder.embed(
        [inquiry.question.text, *(it.text for it in logits)]
    )
    cosines = {place: float(vector @ asked) for place, vector in zip(logits, vectors, strict=True)}
    marked = {Place(it.extract, it.extract.sentences_around(it.span)) for it in inquiry.phrases()}

    def telling(place: Place) -> float:
        said = share(inquiry.question.predicate, content_stems(place.text))
        by_models = logits[place] + _BY_COSINE * cosines[place] + _BY_MARK * (place in marked)
        return by_models + _BY_WORDS * said - _FRAGMENT * _is_fragment(place)

    first, *rest = sorted(logits, key=telling, reverse=True)[:2]
    return [
        (_in_full(it, logits), {"sentence_relevance": logits[it], "sentence_cosine": cosines[it]})
        for it in (first, *(it for it in rest if telling(it) > telling(first) - _RELATED))
    ]


def _in_full(best: Place, logits: dict[Place, float]) -> Place:
    """Go on for as long as the next sentences bear on the question too."""
    extract, (start, end) = best.extract, standing_alone(*best)
    for later in [it for it in extract.sentences if end <= it[0] < extract.part_at(start).end]:
        is_related = logits[Place(extract, later)] > max(0, logits[best] - _RELATED)
        if (
            not (is_related or _QUALIFIES.match(extract.window, later[0]))
            or count_words(extract, (start, later[1])) >= SENTENCE_WORDS
        ):
            break
        end = later[1]
    if (marker := ITEM.match(extract.window[start:end])) and "\n" not in extract.window[start:end]:
        start += marker.end()
    return Place(extract, (start, end))


def _is_fragment(place: Place) -> bool:
    """Such as a line of a signature, which has the question's names and says nothing."""
    return not (place.extract.is_row or ITEM.match(place.text) or place.text[-1] in '.!:)”"')
