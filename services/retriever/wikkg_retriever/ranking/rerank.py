"""Reorders the best passages with a cross-encoder.

They only trade scores, so the stages after this one see the scale that they were fitted on, and a
passage that the reranker did not read stays below those that it did.
"""

import asyncio
from collections.abc import Callable

import numpy as np

from wikkg.v1.retriever_pb2 import Reranking, RetrieveRequest
from wikkg_retriever.ranking.candidates import Candidates
from wikkg_retriever.records import EncoderNames
from wikkg_runtime.models import Models
from wikkg_runtime.settings import ENGLISH_ONLY
from wikkg_runtime.text.citations import under_subject
from wikkg_runtime.text.languages import require_english

_DEPTH = 20
# What one logit of relevance is worth in fused score. It was chosen on dev data.
_WEIGHT = 0.2


async def prepare(
    request: RetrieveRequest, models: Models, encoders: EncoderNames
) -> Callable[[Candidates], None]:
    if (name := models.settings.reranker_model) in ENGLISH_ONLY:
        require_english(encoders.language, f"The reranker_model {name}")
    model, loop = await models.reranker(), asyncio.get_running_loop()

    def rerank(candidates: Candidates) -> None:
        scores = candidates.scores
        ranked = filter(candidates.matches, candidates.ranked(scores))
        best = np.array(list(ranked)[: request.tuning.rerank_depth or _DEPTH], int)
        passages = candidates.view.passages([candidates.refs[position] for position in best])
        texts = [under_subject(title, passage.context, passage.text) for title, passage in passages]
        scoring = model.relevance(request.query, texts)
        relevance = asyncio.run_coroutine_threadsafe(scoring, loop).result()
        order = np.argsort(-(scores[best] + _WEIGHT * relevance), kind="stable")
        for index, score in zip(order, scores[best], strict=True):
            gain = score - scores[position := int(best[index])]
            candidates.adjust(
                position, gain, reranking=Reranking(relevance=relevance[index], gain=gain)
            )

    return rerank
