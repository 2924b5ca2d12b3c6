"""FLAN-T5 reads passages and writes a phrase."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncGenerator, Sequence
from dataclasses import replace

from wikkg.v1.generator_service_pb2 import READER_CONTEXT_ENSEMBLE
from wikkg_generator.answerers.prompt import OR_REFUSE, REFUSAL, build_prompt, hypothesis_prompt
from wikkg_generator.answerers.protocol import Answerer
from wikkg_generator.answerers.span import phrase_proposal
from wikkg_generator.citations import cite
from wikkg_generator.evidence.extracts import Extract
from wikkg_generator.evidence.passages import close_extracts, ensemble_weights
from wikkg_generator.evidence.places import Place
from wikkg_generator.evidence.subjects import is_about_sibling
from wikkg_generator.inquiry import Inquiry
from wikkg_generator.proposal import Proposal
from wikkg_generator.question import Kind
from wikkg_runtime.models import Written
from wikkg_runtime.text.analysers import is_english

# As in WikKG-RAG.
_BEAMS, _MAX_TOKENS = 5, 256
_PHRASE_TOKENS = 48
# Set by hand, to bound HyDE's time.
_HYPOTHESIS_TOKENS = 64
# In the reranker's logits. A passage this far behind the best would only distract.
_MARGIN = 1.5
_LEAST = 1e-4


class Seq2SeqAnswerer(Answerer):
    def serves(self, inquiry: Inquiry) -> bool:
        is_phrase = inquiry.question.kind in (Kind.FACT, Kind.REASON) or not inquiry.is_selective
        return is_phrase and is_english(inquiry.request.encoders.language)

    def writes(self, language: str) -> bool:
        return is_english(language)

    async def load(self) -> None:
        await self._models.writer()

    async def probe(self) -> None:
        await self._models.probe("generator")

    async def propose(self, inquiry: Inquiry) -> AsyncGenerator[Proposal, None]:
        if not inquiry.is_selective:
            yield await self._as_published(inquiry)
            return
        if not (extracts := await _to_read(inquiry)):
            return
        writer, question = await self._models.writer(), inquiry.question.text
        prompt = await asyncio.to_thread(build_prompt, writer, question, extracts, OR_REFUSE)
        written = await writer.write(
            {prompt.text: 1}, beams=1, max_tokens=_PHRASE_TOKENS, refusal=REFUSAL
        )
        if written.text.lower() == REFUSAL:  # spelt another way
            written = Written("", 0, written.refusal + written.likelihood)
        likelihood = min(1, written.likelihood / max(_LEAST, 1 - written.refusal))
        own = _cited(inquiry, written._replace(likelihood=likelihood), prompt.extracts, "phrase")
        if not own.citations and written.refusal < 0.5:
            yield own
            return  # what no passage says is no opinion of what one does
        inquiry.written = written._replace(text=own.answer)
        place = own.extract and Place(own.extract, own.span)
        if not place or place.text != own.answer:
            yield own
        elif proposal := phrase_proposal(inquiry, place, "phrase", likelihood):
            yield (
                proposal
                if proposal.answer != own.answer
                else replace(proposal, citations=own.citations)
            )
        # The extractive reader's phrase is judged again, now that there is a second opinion.
        for marked in inquiry.phrases()[:1]:
            likelihood = inquiry.readings[marked.extract].likelihood
            if marked != place and (
                proposal := phrase_proposal(inquiry, marked, "phrase", likelihood)
            ):
                yield proposal

    async def _as_published(self, inquiry: Inquiry) -> Proposal:
        writer, groups, weights = await self._models.writer(), [inquiry.extracts], [1.0]
        if inquiry.request.context == READER_CONTEXT_ENSEMBLE:
            groups = [[extract] for extract in inquiry.extracts]
            weights = ensemble_weights([extract.hit for extract in inquiry.extracts])
        prompts, read = defaultdict[str, float](float), list[Extract]()
        for group, weight in zip(groups, weights, strict=True):
            prompt = await asyncio.to_thread(build_prompt, writer, inquiry.question.text, group)
            prompts[prompt.text] += weight
            read += prompt.extracts
        written = await writer.write(prompts, beams=_BEAMS, max_tokens=_MAX_TOKENS)
        return _cited(inquiry, written, read, "unaided")

    async def hypothesis(self, question: str) -> str:
        writer, prompts = await self._models.writer(), {hypothesis_prompt(question): 1}
        return (await writer.write(prompts, beams=1, max_tokens=_HYPOTHESIS_TOKENS)).text


async def _to_read(inquiry: Inquiry) -> list[Extract]:
    """Both ends of a hop are read, though the reranker sees little in the far one."""
    if not (ranked := await inquiry.ranked()):
        return []
    best = next((extract for extract, _ in inquiry.phrases()), ranked[0])
    close = close_extracts(inquiry.readable)
    kept = [
        extract
        for extract in close
        if extract is best
        or any(
            it.hit.document_id != extract.hit.document_id and it in close
            for it in inquiry.linked_to(extract)
        )
        or (extract in ranked and inquiry.merit(extract) >= inquiry.merit(ranked[0]) - _MARGIN)
        if extract is best or not is_about_sibling(inquiry.question, extract)
    ]
    return kept if best in kept else [best, *kept]


def _cited(inquiry: Inquiry, written: Written, read: Sequence[Extract], form: str) -> Proposal:
    inquiry.note_read(read)
    # Where several passages have the phrase, the one that the other reader chose is cited first.
    favoured = [extract for extract, _ in inquiry.phrases()[:1] if extract in read]
    answer, places = cite(
        inquiry.question.text, written.text, list(dict.fromkeys([*favoured, *read]))
    )
    citations = [place.citation for place in places]
    extract, span = places[0] if places else (None, (0, 0))
    return Proposal("reader", form, answer, citations, extract, span, written.likelihood, answer)
