"""Turns the network's scores into candidates, each with the evidence that it was given."""

import numpy as np

from wikkg.v1.evidence_pb2 import FindEvidenceResponse
from wikkg.v1.generator_pb2 import Citation
from wikkg.v1.reasoner_pb2 import Candidate, EvidenceEdge, ReasonResponse
from wikkg_reasoner.candidates import Grounded
from wikkg_reasoner.suitability import suits
from wikkg_runtime.models import Floats
from wikkg_runtime.text.citations import citation

# Each sentence brings its passage, so explaining all fifty would take megabytes.
_EXPLAINED = 5
_CITED = 3


def explain(grounded: Grounded, probabilities: Floats, weights: Floats) -> ReasonResponse:
    found, graph = grounded.tables.reply, grounded.graph
    entities = [clue.text for clue in found.clues if clue.is_entity]
    reply = ReasonResponse(
        suited=suits(grounded, int(probabilities.argmax())),
        in_clues=grounded.tables.answer_type.in_clues,
    )
    for rank, index in enumerate(np.argsort(-probabilities, kind="stable").tolist()):
        thing = found.things[grounded.things[index]]
        candidate = Candidate(
            name=thing.name, document_id=thing.document_id, probability=probabilities[index]
        )
        if rank < _EXPLAINED:
            edges = np.flatnonzero(graph.edge_candidates == index)
            for edge in edges[np.argsort(-weights[edges], kind="stable")]:
                origins = graph.sentence_origins[graph.sentence_edges == edge].tolist()
                candidate.edges.append(
                    EvidenceEdge(
                        entity=["", *entities][graph.edge_sources[edge]],
                        weight=weights[edge],
                        sentences=[_cited(found, origin) for origin in origins],
                    )
                )
            naming = (sentence for edge in candidate.edges for sentence in edge.sentences)
            if gloss := grounded.glosses[index] or next(naming, None):
                candidate.gloss.CopyFrom(gloss)
        reply.candidates.append(candidate)
    reply.citations.extend(_citations(reply.candidates[0]))
    return reply


def _citations(best: Candidate) -> list[Citation]:
    """Its sentences that are nearest to the question as a whole, or else its gloss."""
    nearest = (sentence for edge in best.edges if not edge.entity for sentence in edge.sentences)
    by_passage: dict[str, Citation] = {}
    for sentence in nearest:
        by_passage.setdefault(sentence.passage_id, sentence)
    return list(by_passage.values())[:_CITED] or [best.gloss] * best.HasField("gloss")


def _cited(found: FindEvidenceResponse, origin: int) -> Citation:
    sentence = found.sentences[origin]
    return citation(found.passages[sentence.passage].hit, (sentence.span.start, sentence.span.end))
