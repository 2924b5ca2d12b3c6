"""Checks each sentence that an LLM has written against the passage that it rests on."""

import re
from collections.abc import Sequence

from wikkg_generator.citations import by_sentence
from wikkg_generator.evidence.extracts import Extract
from wikkg_generator.evidence.places import Place
from wikkg_generator.inquiry import Inquiry
from wikkg_generator.quantities import misstates
from wikkg_generator.verification.support import share
from wikkg_runtime.models import Verdict
from wikkg_runtime.text.analysers import is_english
from wikkg_runtime.text.words import content_stems

_FILLER = content_stems(
    "yes according passage answer based states given however therefore additionally"
)
_EXACT = re.compile(r"[A-Za-z\d_]*\d[A-Za-z\d_]*|(?<=[^:.]\s)[A-Z]\w+")
_PREMISE_SENTENCES = 3
# Set on RAGTruth's train and dev splits, to drop nine in ten of its unsupported sentences. The
# share of a sentence's own words that its passage must have: at all, if NLI is sure that it is
# entailed, and if NLI is undecided.
_LEAST, _ENTAILED, _UNDECIDED = 0.4, 0.8, 0.95
_SURE = 0.8


async def bearing_out(inquiry: Inquiry, sentence: str, extracts: Sequence[Extract]) -> list[Place]:
    """Return the sentences to cite, or none if the extracts do not bear this one out."""
    analyser, read = inquiry.question.analyser, " ".join(it.with_subject for it in extracts)
    said, held = analyser.content_stems(sentence) - _FILLER, analyser.content_stems(read)
    new = said - inquiry.question.stems or said
    exact = analyser.content_stems(" ".join(_EXACT.findall(sentence))) & new
    if exact - held or misstates(sentence, read) or share(new, held) < _LEAST:
        return []
    verdict = Verdict(0, 0)
    if is_english(inquiry.request.encoders.language):
        with inquiry.optional("check"):
            pairs = [(premise, sentence) for premise in _premises(said, extracts)]
            verdict = max(await (await inquiry.models.nli()).judge(pairs), default=verdict)
    is_worded_so = share(new, held) >= _UNDECIDED and verdict.contradiction < 0.5
    is_reworded = share(new, held) >= _ENTAILED or len(new - held) == 1
    holds = is_worded_so or (is_reworded and verdict.entailment >= _SURE)
    return by_sentence(extracts, said, said, analyser) if holds else []


def _premises(said: set[str], extracts: Sequence[Extract]) -> list[str]:
    """NLI was trained on short premises: the nearest sentence, and the few that add most."""
    places = [Place(extract, span) for extract in extracts for span in extract.sentences]
    stems = {place: content_stems(place.text) & said for place in places}
    chosen, wanted = list[Place](), set(said)
    while stems and len(chosen) < _PREMISE_SENTENCES:
        best = max(stems, key=lambda place: len(stems[place] & wanted))
        if chosen and not stems[best] & wanted:
            break
        chosen.append(best)
        wanted -= stems.pop(best)

    def premise(some: list[Place]) -> str:
        lead = f"{some[0].extract.subject}: " * bool(some[0].extract.subject)
        return lead + " ".join(place.text for place in sorted(some, key=places.index))

    return list(dict.fromkeys([premise(chosen[:1]), premise(chosen)])) if chosen else []
