"""Chooses the passages and spans that support an answer."""

import re
from collections.abc import Sequence

from wikkg_generator.evidence.extracts import Extract
from wikkg_generator.evidence.places import Place
from wikkg_generator.quantities import misstates, signed_numbers, whole_quantity
from wikkg_generator.spelling import Span, occurrences
from wikkg_runtime.text.analysers import IN_ENGLISH, Analyser
from wikkg_runtime.text.sentences import sentence_spans
from wikkg_runtime.text.words import content_stems

_ASKS_WHICH = re.compile(r"\b(?:which|who)\b", re.IGNORECASE)


def cite(question: str, answer: str, extracts: Sequence[Extract]) -> tuple[str, list[Place]]:
    """Return the answer as its best extract spells it, and where it stands."""
    asked = content_stems(question)
    if answer.lower().rstrip(".") in ("yes", "no"):
        return answer, by_sentence(extracts, asked, required=asked)

    quoted = []
    for extract in extracts:
        if spans := occurrences(answer, extract.text):
            start, end = _nearest_the_question(extract.text, spans, asked)
            span = extract.start + start, extract.start + end
            quoted.append(Place(extract, whole_quantity(extract.window, span, asked)))
    if quoted:
        numbers = signed_numbers(spelt := quoted[0].text)
        return spelt, [place for place in quoted if signed_numbers(place.text) == numbers]

    for extract in extracts:
        if spans := occurrences(answer, subject := extract.subject):
            # A heading says which thing a passage is about. The date of some minutes is no answer.
            (heading, *_) = [it for it in subject.split(" › ") if occurrences(answer, it)] or [""]
            is_labelled = heading == extract.hit.title or asked & content_stems(heading)
            if not (is_labelled or _ASKS_WHICH.search(question)):
                return answer, []
            about = asked | content_stems(answer) | content_stems(extract.text[:50])
            start, end = whole_quantity(subject, spans[0], asked)
            return subject[start:end], by_sentence([extract], about, required=about)

    # The model reworded something, or joined words from several places.
    said, read = content_stems(answer), " ".join(extract.with_subject for extract in extracts)
    supported = said <= content_stems(read) | asked and not misstates(answer, read)
    return answer, by_sentence(extracts, asked | said, required=said) if supported else []


def by_sentence(
    extracts: Sequence[Extract],
    wanted: set[str],
    required: set[str],
    analyser: Analyser = IN_ENGLISH,
) -> list[Place]:
    """Find each extract's sentence with the most wanted words, among those with a required one."""
    places = []
    for extract in extracts:
        stems = {
            (extract.start + start, extract.start + end): analyser.content_stems(
                extract.text[start:end]
            )
            for start, end in sentence_spans(extract.text, analyser.language)
        }
        if spans := [span for span in stems if stems[span] & required]:
            places.append(Place(extract, max(spans, key=lambda s: len(stems[s] & wanted))))
    return places


def _nearest_the_question(text: str, spans: Sequence[Span], asked: set[str]) -> Span:
    sentences = list(sentence_spans(text))

    def shared_words(span: Span) -> int:
        around = [text[start:end] for start, end in sentences if start < span[1] and end > span[0]]
        return len(content_stems(" ".join(around)) & asked)

    return max(spans, key=shared_words)
