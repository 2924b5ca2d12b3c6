"""Prunes a question's candidates, reads their glosses, and builds its graph."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wikkg.v1.evidence_pb2 import Opening
from wikkg.v1.generator_pb2 import Citation
from wikkg.v1.retriever_pb2 import Hit
from wikkg_reasoner.features import candidate_features
from wikkg_reasoner.graph import Graph, build_graph
from wikkg_reasoner.tables import Indices, Tables
from wikkg_runtime.models import Embedder, Floats
from wikkg_runtime.models.worker import worker
from wikkg_runtime.text.citations import citation
from wikkg_runtime.text.sentences import sentence_spans
from wikkg_runtime.text.words import content_stems

# As in DELFT.
CANDIDATES = 50
# Its embedding is kept with the weights, to tell their embedder from another under any name.
PROBE = "a river in Africa"
_GLOSS_CHARACTERS = 240
# A caption or a notice may stand before the sentence that says what a document is about.
_SENTENCES_BEFORE_GLOSS = 3

Prune = Callable[[Floats], Floats]
ReadOpenings = Callable[[Sequence[str]], Awaitable[Sequence[Opening]]]


class Shortlist(NamedTuple):
    things: Indices
    features: Floats


@dataclass(frozen=True)
class Grounded:
    tables: Tables
    graph: Graph
    # For each candidate, its position among the reply's things, and its document's gloss.
    things: Indices
    glosses: list[Citation | None]


async def ground(
    tables: Tables, shortlisted: Shortlist, read_openings: ReadOpenings, embedder: Embedder
) -> Grounded:
    things, features = shortlisted
    kept = [tables.reply.things[index] for index in things.tolist()]
    ids = [thing.document_id for thing in kept if thing.document_id]
    openings: Mapping[str, Opening] = {
        opening.passage.document_id: opening
        for opening in (await read_openings(ids) if ids else ())
    }
    found = [openings.get(thing.document_id) for thing in kept]
    glosses = [_gloss(opening.passage) if opening else None for opening in found]
    texts = [
        f"{thing.name}: {gloss.text[gloss.start :] if gloss else ''}"[:_GLOSS_CHARACTERS]
        for thing, gloss in zip(kept, glosses, strict=True)
    ]
    vectors = await embedder.embed([tables.question, tables.answer_type.text, *texts])
    mentions = [opening.mentions if opening else 0 for opening in found]
    graph = await asyncio.to_thread(
        build_graph, tables, things, features, mentions, vectors[:2], vectors[2:]
    )
    return Grounded(tables, graph, things, glosses)


async def shortlist(tables: Tables, prune: Prune) -> Shortlist:
    features = await asyncio.to_thread(candidate_features, tables)
    things = np.argsort(-await worker.run(lambda: prune(features)), kind="stable")[:CANDIDATES]
    return Shortlist(things, features[things])


def _gloss(opening: Hit) -> Citation:
    spans = list(sentence_spans(opening.text))[:_SENTENCES_BEFORE_GLOSS] or [(0, 0)]
    name = content_stems(opening.title)
    naming = (span for span in spans if name & content_stems(opening.text[slice(*span)]))
    return citation(opening, next(naming, spans[0]))
