"""Measures how well the question's words are borne out by the evidence for an answer.

No measure uses word statistics, which mean little in a collection of a few documents.
"""

import math
from collections.abc import Iterable

from wikkg.v1.gateway_pb2 import Support
from wikkg.v1.retriever_pb2 import CHANNEL_COLBERT, CHANNEL_DENSE, Hit
from wikkg_generator.evidence.extracts import Extract
from wikkg_generator.evidence.subjects import lacking_code
from wikkg_generator.inquiry import Inquiry
from wikkg_generator.proposal import Proposal

_BEST_PASSAGES = 3
_SHORT_QUESTION = 3  # content words
# The lead is measured over the fifth best of this many hits, whatever the caller's top_k.
_HITS, _RIVAL = 10, 5
_SMALLEST = 0.001


def support_of(inquiry: Inquiry, proposal: Proposal) -> Support:
    if proposal.extract:
        evidence = _joined([proposal.extract, *inquiry.linked_to(proposal.extract)])
    else:
        evidence = "\n".join(f"{cited.title}: {cited.text}" for cited in proposal.citations)
    support, found = (
        _by_words(inquiry, proposal.phrase or proposal.answer, evidence),
        inquiry.request.found,
    )
    if proposal.likelihood is not None:
        support.likelihood = proposal.likelihood
    if "cosine" in proposal.features:
        support.similarity = proposal.features["cosine"]
        support.best_similarity = max(_raw(hit, CHANNEL_DENSE) for hit in found.passages)
    elif found.query_vectors and proposal.extract and proposal.extract.hit.channels:
        support.similarity = _max_sim(proposal.extract.hit) / found.query_vectors
        support.best_similarity = max(map(_max_sim, found.passages)) / found.query_vectors
        if len(rivals := sorted(map(_max_sim, found.hits[:_HITS]), reverse=True)) >= _RIVAL:
            support.lead = support.best_similarity - rivals[_RIVAL - 1] / found.query_vectors
    return support


def features_of(support: Support) -> dict[str, float]:
    """Put the measures on the scales on which they add up."""
    features = {
        name: getattr(support, name)
        for name in ("coverage", "best_coverage", "names_missing", "echo")
    }
    features["length"] = -math.log(support.brevity)
    given = {field.name: value for field, value in support.ListFields()}
    for name in given.keys() & {"likelihood", "entailment", "contradiction"}:
        features[name] = log_odds(given[name])
    for name in given.keys() & {"similarity", "best_similarity", "lead"}:
        features[name] = 10 * given[name]
    return features


def log_odds(probability: float) -> float:
    return math.log((probability + _SMALLEST) / (1 - probability + _SMALLEST))


def share(stems: set[str], among: set[str]) -> float:
    return len(stems & among) / max(1, len(stems))


def _by_words(inquiry: Inquiry, answer: str, evidence: str) -> Support:
    question, stems_of = inquiry.question, inquiry.question.analyser.content_stems
    asked, cited = question.stems, question.found_in(evidence)
    near = cited | stems_of(
        _joined(map(Extract.whole, inquiry.request.found.passages[:_BEST_PASSAGES]))
    )
    names = list(question.names.values())
    named = set[str]().union(*names)
    key_words = asked if len(asked) <= _SHORT_QUESTION else named
    predicate = asked - named
    return Support(
        code_missing=bool(lacking_code(question, evidence, "")),
        key_word_missing=bool(key_words - cited or (named and predicate and not predicate & cited)),
        coverage=share(asked, cited),
        best_coverage=share(asked, near),
        names_missing=sum(share(name, near) <= 0.5 for name in names) / max(1, len(names)),
        echo=share(stems_of(answer), asked),
        brevity=1 / max(1, len(asked)),
    )


def _joined(extracts: Iterable[Extract]) -> str:
    return "\n".join(extract.with_subject for extract in extracts)


def _max_sim(passage: Hit) -> float:
    return _raw(passage, CHANNEL_COLBERT)


def _raw(passage: Hit, channel: int) -> float:
    return sum(score.raw for score in passage.channels if score.channel == channel)
