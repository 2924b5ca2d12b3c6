"""Chooses the passages and spans that support an answer."""

from collections.abc import Sequence

from wikkg.v1.generator_pb2 import Citation
from wikkg.v1.retriever_pb2 import Hit
from wikkg_generator.quantities import misstates, signed_numbers, whole_quantity
from wikkg_generator.spelling import Span, occurrences
from wikkg_runtime.text.analysers import IN_ENGLISH, Analyser
from wikkg_runtime.text.citations import citation, subject_of
from wikkg_runtime.text.sentences import sentence_spans
from wikkg_runtime.text.words import content_stems


def cite(question: str, answer: str, passages: Sequence[Hit]) -> tuple[str, list[Citation]]:
    """Return the answer as its best passage spells it, and its citations."""
    asked = content_stems(question)
    if answer.lower().rstrip(".") in ("yes", "no"):
        return answer, by_sentence(passages, asked, required=asked)

    quoted = []
    for passage in passages:
        if spans := occurrences(answer, passage.text):
            span = _nearest_the_question(passage.text, spans, asked)
            quoted.append(citation(passage, whole_quantity(passage.text, span, asked)))
    if quoted:
        numbers = signed_numbers(spelt := _marked(quoted[0]))
        return spelt, [cited for cited in quoted if signed_numbers(_marked(cited)) == numbers]

    for passage in passages:
        if spans := occurrences(answer, subject := subject_of(passage.title, passage.context)):
            about = asked | content_stems(answer) | content_stems(passage.text[:50])
            start, end = whole_quantity(subject, spans[0], asked)
            return subject[start:end], by_sentence([passage], about, required=about)

    # The model reworded something, or joined words from several places.
    said = content_stems(answer)
    read = " ".join(f"{passage.title} {passage.context} {passage.text}" for passage in passages)
    supported = said <= content_stems(read) | asked and not misstates(answer, read)
    return answer, by_sentence(passages, asked | said, required=said) if supported else []


def by_sentence(
    passages: Sequence[Hit], wanted: set[str], required: set[str], analyser: Analyser = IN_ENGLISH
) -> list[Citation]:
    """Cite each passage's sentence with the most wanted words, among those with a required one."""
    citations = []
    for passage in passages:
        stems = {
            span: analyser.content_stems(passage.text[slice(*span)])
            for span in sentence_spans(passage.text, analyser.language)
        }
        if spans := [span for span in stems if stems[span] & required]:
            citations.append(citation(passage, max(spans, key=lambda s: len(stems[s] & wanted))))
    return citations


def _marked(cited: Citation) -> str:
    return cited.text[cited.start : cited.end]


def _nearest_the_question(text: str, spans: Sequence[Span], asked: set[str]) -> Span:
    sentences = list(sentence_spans(text))

    def shared_words(span: Span) -> int:
        around = [text[start:end] for start, end in sentences if start < span[1] and end > span[0]]
        return len(content_stems(" ".join(around)) & asked)

    return max(spans, key=shared_words)
