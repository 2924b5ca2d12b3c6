"""Answers with the documents' own best sentence, in any language."""

import re
from collections.abc import AsyncGenerator, Iterator
from typing import NamedTuple

import numpy as np

from wikkg.v1.generator_service_pb2 import GenerateRequest
from wikkg.v1.retriever_pb2 import Hit
from wikkg_generator.answerers.passages import context_of
from wikkg_generator.answerers.protocol import Answerer, Proposal
from wikkg_runtime.models import Floats
from wikkg_runtime.settings import MULTILINGUAL
from wikkg_runtime.text.analysers import analyser_for
from wikkg_runtime.text.citations import citation
from wikkg_runtime.text.sentences import sentence_spans

# Logits for a sentence's cosine, its share of the question's words, and its passage's score.
# They were fitted on XQuAD's train split.
_BY_MEANING, _BY_WORDS, _BY_PASSAGE = 10, 5, 10
# A heading, a question, a lead-in, a list's marker or a rule says nothing without what follows.
_LEADS_ON = re.compile(r"#+ .*|.*[?？؟:：][*_]*|[\W\d_]*", re.DOTALL)


class Sentence(NamedTuple):
    passage: Hit
    span: tuple[int, int]
    # With what leads up to it.
    text: str


class ExcerptAnswerer(Answerer):
    def serves(self, language: str) -> bool:
        return True

    async def propose(self, request: GenerateRequest) -> AsyncGenerator[Proposal, None]:
        analyser, passages = analyser_for(request.encoders.language), context_of(request)
        sentences = [found for hit in passages for found in _sentences(hit, analyser.language)]
        if not sentences:
            return
        asked = analyser.content_stems(request.question)
        shared = np.array([len(asked & analyser.content_stems(s.text)) for s in sentences])
        logits = _BY_WORDS * shared / max(1, len(asked))
        logits += [_BY_PASSAGE * sentence.passage.score for sentence in sentences]
        # Each model has a scale of its own, and only the default's is known.
        cosines = None
        if request.encoders.dense == MULTILINGUAL:
            cosines = await self._cosines(request.question, sentences)
            logits += _BY_MEANING * cosines
        passage, span, _ = sentences[best := int(logits.argmax())]
        yield Proposal(
            "excerpt",
            " ".join(passage.text[slice(*span)].split()),
            [citation(passage, span)],
            likelihood=float(1 / np.exp(logits - logits[best]).sum()),
            passages_read=passages,
            similarity=None if cosines is None else float(cosines[best]),
        )

    async def _cosines(self, question: str, sentences: list[Sentence]) -> Floats:
        model = await self._models.dense(MULTILINGUAL)
        (asked,) = await model.encode_query(question)
        vectors = await model.encode_passages([sentence.text for sentence in sentences])
        cosines: Floats = np.concatenate(vectors) @ asked
        return cosines


def _sentences(passage: Hit, language: str) -> Iterator[Sentence]:
    opening = 0
    for start, end in sentence_spans(passage.text, language):
        if not _LEADS_ON.fullmatch(passage.text, start, end):
            yield Sentence(passage, (start, end), passage.text[opening:end].strip())
            opening = end
