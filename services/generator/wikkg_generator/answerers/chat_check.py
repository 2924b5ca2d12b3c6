"""Keeps of an LLM's reply what its passages, or a computation, bear out."""

import re
from collections.abc import Sequence
from dataclasses import replace

from wikkg.v1.generator_pb2 import Citation
from wikkg_generator.answerers.chat_prompt import Sentence, sentences_of
from wikkg_generator.evidence.extracts import Extract
from wikkg_generator.evidence.places import Place
from wikkg_generator.inquiry import Inquiry
from wikkg_generator.proposal import Proposal
from wikkg_generator.quantities import misstates
from wikkg_generator.verification.sentences import bearing_out
from wikkg_runtime.text.words import content_stems

# The probability from which a plan is taken to be what the question means, and a cell too.
_MEANT, _CLEAR = 0.5, 0.9
_NUMBER = re.compile(r"(?<![\w.-])\d+(?:,\d{3})*(?:\.\d+)?(?![\w-])")


async def checked(
    inquiry: Inquiry, written: str, extracts: Sequence[Extract], computed: Proposal | None = None
) -> Proposal:
    """Keep the sentences that are borne out, with marks that count along their citations.

    If none is, propose what was written, without marks or citations.
    """
    sentences = list(sentences_of(written, inquiry.question.analyser.language))
    # An LLM's arithmetic counts for nothing against code's, nor its choice of a cell that is clear.
    if (
        sentences
        and computed
        and (computed.likelihood or 0) >= (_MEANT if computed.working else _CLEAR)
    ):
        agreeing = [
            it.text for it in sentences if _agrees(it.text, computed, inquiry.question.text)
        ]
        return replace(computed, answer=f"{agreeing[0]} [1]") if agreeing else computed
    if inquiry.computed > _MEANT:  # a count may well be some other cell's number
        return Proposal("reader", "llm", " ".join(sentence.text for sentence in sentences))
    kept, citations, first = [], list[Citation](), None
    for sentence in sentences:
        if places := await _sources(inquiry, sentence, extracts):
            found, first = [place.citation for place in places], first or places[0]
            citations += [cited for cited in found if cited not in citations]
            kept.append(f"{sentence.text} " + "".join(f"[{citations.index(c) + 1}]" for c in found))
    answer = " ".join(kept or [sentence.text for sentence in sentences])
    return Proposal("reader", "llm", answer, citations, *(first or (None, (0, 0))))


async def _sources(
    inquiry: Inquiry, sentence: Sentence, extracts: Sequence[Extract]
) -> list[Place]:
    """Models miscount, so a mark is only a hint of where to look first."""
    named = tuple(extracts[n - 1] for n in dict.fromkeys(sentence.marks) if 0 < n <= len(extracts))
    for tried in dict.fromkeys([*zip(named), named, *zip(extracts)]):
        if tried and (places := await bearing_out(inquiry, sentence.text, tried)):
            return places
    return []


def _agrees(sentence: str, computed: Proposal, question: str) -> bool:
    """It has the result, and no number that is neither the question's nor the working's."""
    said, result, known = (
        {float(number.replace(",", "")) for number in _NUMBER.findall(text)}
        for text in (sentence, computed.answer, f"{question} {computed.working}")
    )
    words = content_stems(_NUMBER.sub("", computed.answer)) <= content_stems(sentence)
    return words and result <= said <= known | result and not misstates(sentence, computed.answer)
