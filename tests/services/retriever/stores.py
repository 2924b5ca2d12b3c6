"""Writes to and searches a store's collection "c", with no model."""

import asyncio

from wikkg import document
from wikkg.v1.collection_pb2 import OUTCOME_ADDED, DocumentStatus
from wikkg_retriever.attach.builder import build
from wikkg_retriever.channels.bm25 import Bm25Query
from wikkg_retriever.ingest.encoder import Encoder
from wikkg_retriever.records import EncoderNames
from wikkg_retriever.scoring.terms import query_phrases
from wikkg_retriever.stores.factory import open_store

LEXICAL, OTHER = EncoderNames("none", "none"), EncoderNames("none", "other")
DENSE = EncoderNames("dense", "none")


def opened(place):
    store = open_store(place)
    store.create("c", LEXICAL)
    return store


class AttachedWhenRead:
    """Gathers documents, and serves them from a Lucene index once they are first read."""

    def __init__(self, place):
        self._place, self._documents, self._store = place, {}, open_store(place)

    def put(self, name, writes, replace):
        self.delete(name, [])
        self._documents |= {written.id: written for written, _ in writes}
        return [DocumentStatus(outcome=OUTCOME_ADDED)]

    def delete(self, name, ids):
        self._documents = {id: kept for id, kept in self._documents.items() if id not in ids}
        if self._store.is_attached(name):
            self._store.drop(name)

    def view(self, name, filters):
        return self._built(name).view(name, filters)

    def documents(self, name, *arguments):
        return self._built(name).documents(name, *arguments)

    def describe(self, name, filters):
        return self._built(name).describe(name, filters)

    def _built(self, name):
        if not self._store.is_attached(name):
            asked, documents = LEXICAL.message(), self._documents.values()
            asyncio.run(build(self._place, name, asked, documents, print))
        return self._store

    def close(self):
        self._store.close()


def encode(source, names=LEXICAL):
    return Encoder(names, {}).analyse([source])[0]


def with_vector(encoded, vector):
    for passage in encoded.passages:
        passage.pooled = vector
    return encoded


def put(store, id, text, replace=False, **fields):
    made = document(id, text, **fields)
    return store.put("c", [(made, encode(made))], replace)[0].outcome


def search(store, text, filters=(), depth=100):
    query = Bm25Query(query_phrases(text), text)
    with store.view("c", filters) as view:
        refs = sorted(query.candidates(view, depth))
        scores = query.scores(view, refs).total.tolist()
        return {
            hit.passage_id: (hit.text, score)
            for hit, score in zip(view.hits(refs), scores, strict=True)
        }
