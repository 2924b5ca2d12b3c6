"""A PyTerrier transformer."""

from typing import Unpack

import pandas as pd
import pyterrier as pt

from wikkg.client import Client
from wikkg.messages import SearchOptions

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
        pt.validate.query_frame(inp.drop(columns="docno", errors="ignore"), ["query"])
        is_reranking, rows = "docno" in inp.columns, []
        for qid, given in inp.groupby("qid", sort=False):
            options = self._options
            if is_reranking:
                options = options | {"document_ids": list(given["docno"]), "top_k": len(given)}
            hits = self._client.search(given["query"].iloc[0], **options).hits
            rows += [
                (qid, hit.document_id, hit.score, rank, hit.title, hit.text)
                for rank, hit in enumerate(hits, pt.model.FIRST_RANK)
            ]
        found = pd.DataFrame(rows, columns=["qid", *_RESULT]).astype({"qid": inp["qid"].dtype})
        if not is_reranking:
            return inp.merge(found, on="qid")
        # A reranker gives back all that it was given, and what matches nothing comes last.
        scores = found[["qid", "docno", "score"]]
        kept = inp.drop(columns=["score", "rank"], errors="ignore")
        scored = kept.merge(scores, on=["qid", "docno"], how="left")
        scored = scored.fillna({"score": min([0.0, *scores["score"]]) - 1})
        return pt.model.add_ranks(scored).sort_values(["qid", "rank"], ignore_index=True)
