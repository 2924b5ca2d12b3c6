"""FLAN-T5 reads passages and writes a phrase."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncGenerator

from wikkg.v1.generator_service_pb2 import READER_CONTEXT_ENSEMBLE, GenerateRequest
from wikkg.v1.retriever_pb2 import Hit
from wikkg_generator.answerers.passages import context_of, ensemble_weights
from wikkg_generator.answerers.prompt import build_prompt, hypothesis_prompt
from wikkg_generator.answerers.protocol import Answerer, Proposal
from wikkg_generator.citations import cite
from wikkg_runtime.text.analysers import is_english

# As in WikKG-RAG.
_BEAMS, _MAX_TOKENS = 5, 256
# Set by hand, to bound HyDE's time.
_HYPOTHESIS_TOKENS = 64


class Seq2SeqAnswerer(Answerer):
    def serves(self, language: str) -> bool:
        return is_english(language)

    async def load(self) -> None:
        await self._models.writer()

    async def probe(self) -> None:
        await self._models.probe("generator")

    async def propose(self, request: GenerateRequest) -> AsyncGenerator[Proposal, None]:
        writer, passages = await self._models.writer(), context_of(request)
        groups, weights = [passages], [1.0]
        if request.context == READER_CONTEXT_ENSEMBLE:
            groups, weights = [[passage] for passage in passages], ensemble_weights(passages)
        prompts, read = defaultdict[str, float](float), list[Hit]()
        for group, weight in zip(groups, weights, strict=True):
            prompt = await asyncio.to_thread(build_prompt, writer, request.question, group)
            prompts[prompt.text] += weight
            read += prompt.passages
        written = await writer.write(prompts, beams=_BEAMS, max_tokens=_MAX_TOKENS)
        answer, citations = cite(request.question, written.text, read)
        yield Proposal("reader", answer, citations, written.likelihood, read)

    async def hypothesis(self, question: str) -> str:
        writer, prompts = await self._models.writer(), {hypothesis_prompt(question): 1}
        return (await writer.write(prompts, beams=1, max_tokens=_HYPOTHESIS_TOKENS)).text
