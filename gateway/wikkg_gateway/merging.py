"""Makes one ranking of what several collections have found.

Each scales its scores to its own candidates, so its best passage scores alike whether it fits or
not. Here one model scores them all. A collection keeps its own order, which knows of hops and exact
codes, and its passages only trade the model's scores.
"""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from wikkg.v1.collection_pb2 import EncodingProgress
from wikkg.v1.gateway_pb2 import AskResponse
from wikkg.v1.retriever_pb2 import Hit, RetrieveResponse

# Of each collection. Any further hits follow those that were scored.
_SCORED = 10


def to_score(found: RetrieveResponse) -> list[Hit]:
    return _ranking(found)[:_SCORED]


def merged(
    found: Mapping[str, RetrieveResponse], scores: Mapping[str, Sequence[float]]
) -> RetrieveResponse:
    """The replies, by collection, are changed: each hit gets its new score and its collection."""
    for collection, reply in found.items():
        if ranking := _ranking(reply):
            own = [hit.score for hit in ranking[:_SCORED]]
            # Beyond the last that was scored, they fall off in proportion.
            old, new = [0, *own[::-1]], [0, *sorted(scores[collection])]
            for hit in (*reply.hits, *reply.passages):
                hit.collection, hit.score = collection, float(np.interp(hit.score, old, new))
    replies = found.values()
    behind = [reply.encoding for reply in replies if reply.HasField("encoding")]
    done, total = sum(it.done for it in behind), sum(it.total for it in behind)
    return RetrieveResponse(
        hits=_best_first(hit for reply in replies for hit in reply.hits),
        passages=_best_first(hit for reply in replies for hit in reply.passages),
        candidates=sum(reply.candidates for reply in replies),
        encoding=EncodingProgress(done=done, total=total) if behind else None,
    )


def to_read(found: Mapping[str, RetrieveResponse], count: int) -> RetrieveResponse:
    """Return the best of merged replies, under ids that two collections cannot share."""
    read = RetrieveResponse()
    for collection, reply in found.items():
        own = RetrieveResponse(hits=reply.hits, passages=reply.passages, sources=reply.sources)
        for hit in (*own.hits, *own.passages):
            hit.document_id = f"{collection}/{hit.document_id}"
            hit.passage_id = f"{collection}/{hit.passage_id}"
            if hit.hop.from_passage_id:
                hit.hop.from_passage_id = f"{collection}/{hit.hop.from_passage_id}"
        for source in own.sources:
            source.document_id = f"{collection}/{source.document_id}"
            for id in list(source.surroundings):
                source.surroundings[f"{collection}/{id}"].CopyFrom(source.surroundings.pop(id))
        read.MergeFrom(own)
    best = {name: _best_first(getattr(read, name))[:count] for name in ("hits", "passages")}
    return RetrieveResponse(hits=best["hits"], passages=best["passages"], sources=read.sources)


def restore_ids(reply: AskResponse, reasoned_in: str) -> None:
    """Undo `to_read` in the citations. DELFT's were made in one collection, under its own ids."""
    cited = [*reply.citations, *(conflict.citation for conflict in reply.conflicts)]
    for citation in cited if reply.answerer != "delft" else ():
        citation.collection, _, citation.document_id = citation.document_id.partition("/")
        citation.passage_id = citation.passage_id.partition("/")[2]
    sentences = [it for each in reply.candidates for edge in each.edges for it in edge.sentences]
    for citation in (*cited, *sentences):
        citation.collection = citation.collection or reasoned_in


def _ranking(found: RetrieveResponse) -> list[Hit]:
    return _best_first({hit.passage_id: hit for hit in (*found.hits, *found.passages)}.values())


def _best_first(hits: Iterable[Hit]) -> list[Hit]:
    return sorted(hits, key=lambda hit: -hit.score)
