"""Evidence and embeddings for training, each fetched once."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from wikkg import Client
from wikkg.v1.evidence_pb2 import (
    FindEvidenceRequest,
    FindEvidenceResponse,
    GetOpeningsRequest,
    Opening,
)
from wikkg_reasoner.tables import Tables
from wikkg_runtime.models import Floats, Models
from wikkg_runtime.storage.cache import Cache


class Sources:
    def __init__(self, client: Client, models: Models, embedder: str, kept: Cache) -> None:
        self._client, self._models, self._embedder, self._kept = client, models, embedder, kept
        # A part of each key, so that a collection that has grown or shrunk is read again.
        self.state = cache(lambda name: repr(client.get_collection(name)))

    def tables(self, collection: str, question: str) -> Tables:
        key = "evidence", self.state(collection), question
        if (kept := self._kept.get(key)) is not None:
            return Tables(question, FindEvidenceResponse.FromString(kept))
        request = FindEvidenceRequest(collection=collection, question=question)
        reply = self._client.find_evidence(request)
        for passage in reply.passages:
            passage.hit.ClearField("text")  # most of the reply, and needed only for citing
        self._kept.put({key: reply.SerializeToString()})
        return Tables(question, reply)

    async def openings(self, collection: str, ids: Sequence[str]) -> list[Opening]:
        keys = {id: ("opening", self.state(collection), id) for id in ids}
        if missing := [id for id, key in keys.items() if self._kept.get(key) is None]:
            request = GetOpeningsRequest(collection=collection, document_ids=missing)
            read = self._client.get_openings(request).openings
            self._kept.put({keys[o.passage.document_id]: o.SerializeToString() for o in read})
        return [Opening.FromString(kept) for key in keys.values() if (kept := self._kept.get(key))]

    async def embed(self, texts: Sequence[str]) -> Floats:
        keys = {text: ("embedding", self._embedder, text) for text in texts}
        found = {text: kept for text, key in keys.items() if (kept := self._kept.get(key))}
        if missing := sorted(keys.keys() - found.keys()):
            vectors = await (await self._models.embedder(self._embedder)).embed(missing)
            found.update(zip(missing, (vector.tobytes() for vector in vectors), strict=True))
            self._kept.put({keys[text]: found[text] for text in missing})
        return np.stack([np.frombuffer(found[text], np.float32) for text in texts])
