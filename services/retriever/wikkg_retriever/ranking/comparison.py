"""Scores passages on a scale that no collection's encoders or word counts have a part in."""

import numpy as np

from wikkg.v1.retriever_pb2 import ScorePassagesRequest
from wikkg_runtime.models import Models
from wikkg_runtime.text.citations import under_subject

# The default reranker's logits stay within this of zero.
_LOGITS = 12


async def score_passages(models: Models, request: ScorePassagesRequest) -> list[float]:
    texts = [under_subject(it.title, it.context, it.text) for it in request.passages]
    if not texts:
        return []
    if request.multilingual:
        encoder = await models.dense(models.settings.multilingual_model)
        (query,) = await encoder.encode_query(request.query)
        scores = np.concatenate(await encoder.encode_passages(texts)) @ query
    else:
        logits = await (await models.reranker()).relevance(request.query, texts)
        scores = (1 + logits / _LOGITS) / 2
    return [float(score) for score in np.clip(scores, 0, 1)]
