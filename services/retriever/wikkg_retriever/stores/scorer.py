"""How candidates are chosen and scored, whichever store holds them."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from wikkg.v1.retriever_pb2 import CHANNEL_BM25, CHANNEL_COLBERT, CHANNEL_DENSE, CHANNEL_SPLADE
from wikkg_retriever.channels import colbert
from wikkg_retriever.channels.terms import Phrase
from wikkg_retriever.records import EncodedQuery, PassageRef, Scored
from wikkg_runtime.models import Floats, SparseVector

# BLAS sums in an order that depends on a row's position. This drops the noise, so ties stay ties.
_MAXSIM_DECIMALS = 3


def shortlist(scores: Mapping[PassageRef, float], depth: int) -> set[PassageRef]:
    """Return the `depth` best passages, and the best of each of the `depth` best documents."""
    chosen: set[PassageRef] = set()
    documents: set[str] = set()
    for rank, ref in enumerate(sorted(scores, key=lambda ref: (-scores[ref], ref))):
        if len(documents) == depth:
            break
        if rank < depth or ref.document_id not in documents:
            chosen.add(ref)
            documents.add(ref.document_id)
    return chosen


def score(
    queries: Sequence[EncodedQuery],
    by_phrase: Callable[[Mapping[Phrase, float]], Floats],
    splade: Callable[[SparseVector], Floats],
    token_vectors: Callable[[], Sequence[bytes]],
    products: Callable[[Floats], Floats],
) -> list[Scored]:
    """Score some candidates, given what a store knows of them. It is asked only what is needed."""
    by_token = None
    if dense := [query.token_vectors for query in queries if query.token_vectors is not None]:
        matches = colbert.maxsim(np.concatenate(dense), token_vectors())
        by_token = np.split(matches, np.cumsum([len(vectors) for vectors in dense[:-1]]), axis=1)
    scored = []
    for index, query in enumerate(queries):
        phrases = by_phrase(query.phrases)
        tokens = by_token[index] if by_token else phrases[:, :0]
        channels = {CHANNEL_BM25: phrases.sum(axis=1)}
        if query.sparse is not None:
            channels[CHANNEL_SPLADE] = splade(query.sparse)
        if query.embedding is not None:
            channels[CHANNEL_DENSE] = products(query.embedding)
        if dense:
            channels[CHANNEL_COLBERT] = tokens.sum(axis=1).round(_MAXSIM_DECIMALS)
        scored.append(Scored(channels, phrases, tokens))
    return scored
