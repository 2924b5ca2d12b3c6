"""Measures how well the passages that were found bear out an answer.

No measure uses word statistics, which mean little in a collection of a few documents.
"""

from collections.abc import Iterable

from wikkg.v1.gateway_pb2 import Support
from wikkg.v1.generator_pb2 import Citation
from wikkg.v1.generator_service_pb2 import GenerateRequest
from wikkg.v1.retriever_pb2 import CHANNEL_COLBERT, CHANNEL_DENSE, Hit
from wikkg_generator.answerers.protocol import Proposal
from wikkg_runtime.text.analysers import Analyser, analyser_for
from wikkg_runtime.text.citations import subject_of
from wikkg_runtime.text.names import names_in
from wikkg_runtime.text.sentences import sentence_spans

_BEST_PASSAGES = 3
_SHORT_QUESTION = 3  # content words
# The lead is measured over the fifth best of this many hits, whatever the caller's top_k.
_HITS, _RIVAL = 10, 5


def support_of(request: GenerateRequest, proposal: Proposal) -> tuple[Support, str]:
    """Return the measures, and the text that should entail the answer."""
    measure = _by_sentences if proposal.answerer == "delft" else _by_best_passage
    support, evidence = measure(request, proposal)
    if proposal.likelihood is not None:
        support.likelihood = proposal.likelihood
    return support, evidence


def _by_best_passage(request: GenerateRequest, proposal: Proposal) -> tuple[Support, str]:
    found = request.found
    cited = proposal.citations[0]
    (passage,) = [hit for hit in found.passages if hit.passage_id == cited.passage_id]
    sources = [hit for hit in found.passages if hit.passage_id == passage.hop.from_passage_id]
    evidence = _joined([*sources, passage])
    support = _by_words(request, proposal.answer, evidence)
    if proposal.similarity is not None:
        support.similarity = proposal.similarity
        support.best_similarity = max(_raw(hit, CHANNEL_DENSE) for hit in found.passages)
    elif found.query_vectors and proposal.answerer == "reader":
        support.similarity = _max_sim(passage) / found.query_vectors
        support.best_similarity = max(map(_max_sim, found.passages)) / found.query_vectors
        if len(rivals := sorted(map(_max_sim, found.hits[:_HITS]), reverse=True)) >= _RIVAL:
            support.lead = support.best_similarity - rivals[_RIVAL - 1] / found.query_vectors
    return support, evidence


def _by_sentences(request: GenerateRequest, proposal: Proposal) -> tuple[Support, str]:
    sentences = " ".join(
        f"{cited.title}: {cited.text[cited.start : cited.end]}" for cited in proposal.citations
    )
    return _by_words(request, proposal.answer, _joined(proposal.citations)), sentences


def _by_words(request: GenerateRequest, answer: str, evidence: str) -> Support:
    analyser = analyser_for(request.encoders.language)
    asked, cited = analyser.content_stems(request.question), analyser.content_stems(evidence)
    near = cited | analyser.content_stems(_joined(request.found.passages[:_BEST_PASSAGES]))
    names = _names(request.question, analyser)
    named = set[str]().union(*names)
    key_words = asked if len(asked) <= _SHORT_QUESTION else named
    predicate = asked - named
    return Support(
        code_missing=any(_is_code(word, word in named) for word in asked - cited),
        key_word_missing=bool(key_words - cited or (named and predicate and not predicate & cited)),
        coverage=_share(asked, cited),
        best_coverage=_share(asked, near),
        names_missing=sum(_share(name, near) <= 0.5 for name in names) / max(1, len(names)),
        echo=_share(analyser.content_stems(answer), asked),
        brevity=1 / max(1, len(asked)),
    )


def _names(question: str, analyser: Analyser) -> list[set[str]]:
    """A capital that opens a sentence, as in "Tell me", makes no name."""
    openings = {start for start, _ in sentence_spans(question)}
    return [
        stems
        for name in names_in(question)
        if (stems := analyser.content_stems(name.text))
        and (name.span.start not in openings or len(stems) > 1)
    ]


def _is_code(word: str, in_name: bool) -> bool:
    """A shorter number that stands alone may be a year or a quantity, which a passage can imply."""
    return any(map(str.isdigit, word)) and (in_name or (word.isdigit() and len(word) > 4))


def _share(stems: set[str], among: set[str]) -> float:
    return len(stems & among) / max(1, len(stems))


def _joined(passages: Iterable[Hit | Citation]) -> str:
    def read(passage: Hit | Citation) -> str:
        above = passage.context if isinstance(passage, Hit) else ""
        subject = subject_of(passage.title, above)
        return f"{subject}: {passage.text}" if subject else passage.text

    return "\n".join(map(read, passages))


def _max_sim(passage: Hit) -> float:
    return _raw(passage, CHANNEL_COLBERT)


def _raw(passage: Hit, channel: int) -> float:
    return sum(score.raw for score in passage.channels if score.channel == channel)
