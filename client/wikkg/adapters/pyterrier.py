"""A PyTerrier transformer."""

from collections.abc import Sequence
from typing import Unpack

import pandas as pd
import pyterrier as pt

from wikkg.client import Client
from wikkg.messages import SearchOptions
from wikkg.v1.retriever_pb2 import Hit

_TOP_K = 100
_RESULT = ["docno", "score", "rank", "title", "text"]


class WikKGRetriever(pt.Transformer):
    """Retrieves documents for queries, and reranks results. `options` are those of `Client.search`.

    Judgements count copies as documents, so unlike a default search it ranks each of them.
    """

    def __init__(self, client: Client | None = None, **options: Unpack[SearchOptions]) -> None:
        self._client = client or Client()
        self._options: SearchOptions = {"top_k": _TOP_K, "collapse": False, **options}

    def __repr__(self) -> str:
        return "WikKG"

    def transform(self, inp: pd.DataFrame) -> pd.DataFrame:
        if "docno" in inp.columns:
            pt.validate.result_frame(inp, ["query"])
            return self._reranked(inp)
        pt.validate.query_frame(inp, ["query"])
        rows = [
            (*topic, hit.document_id, hit.score, rank, hit.title, hit.text)
            for topic, query in zip(inp.to_numpy(), inp["query"], strict=True)
            for rank, hit in enumerate(self._hits(query), pt.model.FIRST_RANK)
        ]
        return pd.DataFrame(rows, columns=[*inp.columns, *_RESULT])

    def _hits(self, query: str, **options: Unpack[SearchOptions]) -> Sequence[Hit]:
        return self._client.search(query, **self._options | options).hits

    def _reranked(self, results: pd.DataFrame) -> pd.DataFrame:
        """A reranker gives back all that it was given, and what matches nothing comes last."""
        scores = dict[tuple[str, str], float]()
        for qid, given in results.groupby("qid"):
            ids = list(given["docno"])
            hits = self._hits(given["query"].iloc[0], document_ids=ids, top_k=len(ids))
            scores |= {(qid, hit.document_id): hit.score for hit in hits}
        lowest, pairs = (
            min([0, *scores.values()]) - 1,
            zip(results["qid"], results["docno"], strict=True),
        )
        scored = results.assign(score=[scores.get(pair, lowest) for pair in pairs])
        return pt.model.add_ranks(scored).sort_values(["qid", "rank"], ignore_index=True)
