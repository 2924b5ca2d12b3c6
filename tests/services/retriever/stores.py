"""Writes to and searches a store's collection "c", with no model."""

import asyncio

from wikkg import document
from wikkg.v1.retriever_pb2 import CHANNEL_BM25
from wikkg_retriever.encoding import Encoder
from wikkg_retriever.records import EncodedQuery, EncoderNames
from wikkg_retriever.service import open_store
from wikkg_retriever.terms import query_phrases

LEXICAL, OTHER = EncoderNames("none", "none"), EncoderNames("none", "other")


def opened(place):
    store = open_store(place)
    store.create("c", LEXICAL, "")
    return store


def encode(each, names=LEXICAL):
    return asyncio.run(Encoder(names, None, None).documents([each]))[0]


def put(store, id, text, replace=False, **fields):
    each = document(id, text, **fields)
    return store.put("c", [(each, encode(each))], replace)[0].outcome


def search(store, text, filters=(), depth=100):
    query = EncodedQuery(query_phrases(text))
    with store.view("c", filters) as view:
        refs = sorted(view.candidates(query, depth))
        scores = view.scores([query], refs)[0].channels[CHANNEL_BM25].tolist()
        return {
            hit.passage_id: (hit.text, score)
            for hit, score in zip(view.hits(refs), scores, strict=True)
        }
