"""Answers with the documents' own best sentence, in any language."""

import re
from collections.abc import AsyncGenerator, Iterator
from typing import NamedTuple

import numpy as np

from wikkg.v1.generator_service_pb2 import READER_CONTEXT_UNSPECIFIED
from wikkg_generator.answerers.protocol import Answerer
from wikkg_generator.evidence.extracts import Extract
from wikkg_generator.evidence.passages import close_extracts
from wikkg_generator.inquiry import Inquiry
from wikkg_generator.proposal import Proposal
from wikkg_generator.spelling import Span
from wikkg_runtime.models import Floats
from wikkg_runtime.settings import MULTILINGUAL
from wikkg_runtime.text.analysers import is_english
from wikkg_runtime.text.sentences import sentence_spans

# Logits for a sentence's cosine, its share of the question's words, and its passage's score.
# They were fitted on XQuAD's train split.
_BY_MEANING, _BY_WORDS, _BY_PASSAGE = 10, 5, 10
# A heading, a question, a lead-in, a list's marker or a rule says nothing without what follows.
_LEADS_ON = re.compile(r"#+ .*|.*[?？؟:：][*_]*|[\W\d_]*", re.DOTALL)


class Sentence(NamedTuple):
    extract: Extract
    span: Span
    # With what leads up to it.
    text: str


class MultilingualAnswerer(Answerer):
    def serves(self, inquiry: Inquiry) -> bool:
        return not is_english(inquiry.request.encoders.language)

    async def propose(self, inquiry: Inquiry) -> AsyncGenerator[Proposal, None]:
        question, request, extracts = inquiry.question, inquiry.request, inquiry.extracts
        if request.context == READER_CONTEXT_UNSPECIFIED:
            extracts = close_extracts(extracts)
        analyser = question.analyser
        inquiry.note_read(extracts)
        sentences = [found for it in extracts for found in _sentences(it, analyser.language)]
        if not sentences:
            return
        shared = np.array([len(question.stems & analyser.content_stems(s.text)) for s in sentences])
        logits = _BY_WORDS * shared / max(1, len(question.stems))
        logits += [_BY_PASSAGE * sentence.extract.hit.score for sentence in sentences]
        # Each model has a scale of its own, and only the default's is known.
        cosines = None
        if request.encoders.dense == MULTILINGUAL:
            cosines = await self._cosines(question.text, sentences)
            logits += _BY_MEANING * cosines
        extract, span, _ = sentences[best := int(logits.argmax())]
        yield Proposal(
            "excerpt",
            "foreign by words" if cosines is None else "foreign by meaning",
            " ".join(extract.window[slice(*span)].split()),
            [extract.cite(span)],
            extract,
            span,
            likelihood=float(1 / np.exp(logits - logits[best]).sum()),
            features={} if cosines is None else {"cosine": float(cosines[best])},
        )

    async def _cosines(self, question: str, sentences: list[Sentence]) -> Floats:
        model = await self._models.dense(MULTILINGUAL)
        (asked,) = await model.encode_query(question)
        vectors = await model.encode_passages([sentence.text for sentence in sentences])
        cosines: Floats = np.concatenate(vectors) @ asked
        return cosines


def _sentences(passage: Extract, language: str) -> Iterator[Sentence]:
    opening = 0
    for start, end in sentence_spans(passage.text, language):
        if not _LEADS_ON.fullmatch(passage.text, start, end):
            yield Sentence(passage, (start, end), passage.text[opening:end].strip())
            opening = end
