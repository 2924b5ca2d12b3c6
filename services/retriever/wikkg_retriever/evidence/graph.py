"""Reads the free-text graph around a question from the index. No pair of entities is stored."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from wikkg.v1 import evidence_pb2 as evidence
from wikkg.v1.collection_pb2 import Passage, Span
from wikkg.v1.retriever_pb2 import Hit
from wikkg_retriever.evidence.clues import Clues, find_clues
from wikkg_retriever.records import PassageRef
from wikkg_retriever.scoring.terms import Phrase, phrase
from wikkg_retriever.stores.codec import bare_hit
from wikkg_retriever.stores.protocols import View
from wikkg_runtime.text.words import STOPWORDS, bare_title

# The documents that retrieval makes candidates, and the passages that are read for the whole
# question and for each of its entities.
_DOCUMENTS, _PASSAGES, _PASSAGES_AN_ENTITY = 200, 60, 6
# Enough to put the passages that have an entity ahead of those that do not.
_ENTITY_WEIGHT = 30
_SENTENCES = 200
# Names that have no document are taken from this many of the best sentences only.
_SENTENCES_FOR_NAMES = 30
_TITLE_WORDS, _NAMESAKES = 6, 4
_SHORT_FORM = re.compile(r"(.+?)(?: of |, )")
_STOP_TERMS = {phrase(word) for word in STOPWORDS}

# For each thing that a sentence names, by its position: the word at which it does, and how.
Named = dict[int, tuple[int, evidence.Naming.ValueType]]


@dataclass
class _Sentence:
    ref: PassageRef
    span: Span
    terms: Phrase
    # For each clue that it has, by its position: the word at which it first stands.
    clues: dict[int, int]
    nearness: float
    names: dict[Phrase, str] = field(default_factory=dict)


def find_evidence(view: View, question: str) -> evidence.FindEvidenceResponse:
    clues = find_clues(view, question)
    if not clues.phrases:
        return evidence.FindEvidenceResponse()
    scores, read = _retrieve(view, clues)
    passages = dict(zip(read, view.passages(read), strict=True))
    sentences = _nearest_sentences(passages, clues, scores)

    runs = [_runs(sentence.terms) for sentence in sentences]
    titled = view.titled({run for of_sentence in runs for run in of_sentence}, _NAMESAKES)
    best: dict[str, float] = {id: 0 for ids in titled.values() for id in ids}
    for ref, score in scores.items():
        best[ref.document_id] = max(score, best.get(ref.document_id, 0))
    things = _Things(view, clues, best, titled)

    reply = evidence.FindEvidenceResponse(clues=clues.messages)
    entities, positions = clues.positions(entities=True), dict[PassageRef, int]()
    for rank, (sentence, its_runs) in enumerate(zip(sentences, runs, strict=True)):
        if (ref := sentence.ref) not in positions:
            positions[ref], (title, passage) = len(positions), passages[ref]
            subject = entities.get(_subject(title))
            hit = _bare_hit(ref, title, passage, scores[ref])
            reply.passages.add(hit=hit, about=[] if subject is None else [subject])
        named = things.named_in(sentence, its_runs, add=rank < _SENTENCES_FOR_NAMES)
        reply.sentences.add(
            passage=positions[ref],
            span=sentence.span,
            words=len(sentence.terms),
            clues=sentence.clues.keys(),
            clue_positions=sentence.clues.values(),
            things=named.keys(),
            thing_positions=[position for position, _ in named.values()],
            namings=[naming for _, naming in named.values()],
        )
    reply.things.extend(things.messages)
    return reply


def read_openings(view: View, ids: Sequence[str]) -> evidence.GetOpeningsResponse:
    refs = view.openings(list(dict.fromkeys(ids)))
    hits = [_bare_hit(ref, *stored) for ref, stored in zip(refs, view.passages(refs), strict=True)]
    mentions, _ = view.count([[_subject(hit.title)] for hit in hits], [])
    return evidence.GetOpeningsResponse(
        openings=[
            evidence.Opening(passage=hit, mentions=count)
            for hit, count in zip(hits, mentions, strict=True)
        ]
    )


def _subject(title: str) -> Phrase:
    return phrase(bare_title(title))


def _bare_hit(ref: PassageRef, title: str, passage: Passage, score: float = 0) -> Hit:
    hit = bare_hit(ref.document_id, title, passage)
    hit.score = score
    return hit


def _retrieve(view: View, clues: Clues) -> tuple[dict[PassageRef, float], list[PassageRef]]:
    """Return the BM25 scores of all candidate passages, and those of them that are to be read."""
    query = dict.fromkeys(clues.positions(entities=False), 1.0)
    about_entities: set[PassageRef] = set()
    for entity in clues.positions(entities=True):
        leaning = query | {entity: _ENTITY_WEIGHT}
        about_entities |= view.best_by_phrases(leaning, _PASSAGES_AN_ENTITY)
    refs = sorted(view.best_by_phrases(query, _DOCUMENTS) | about_entities)
    totals = view.bm25(query, refs).total.tolist()
    scores = dict(zip(refs, totals, strict=True))
    best = sorted(refs, key=lambda ref: -scores[ref])[:_PASSAGES]
    return scores, sorted(about_entities.union(best))


def _nearest_sentences(
    passages: Mapping[PassageRef, tuple[str, Passage]],
    clues: Clues,
    scores: Mapping[PassageRef, float],
) -> list[_Sentence]:
    beginning: dict[int, list[tuple[int, Phrase]]] = defaultdict(list)
    for index, words in enumerate(clues.phrases):
        beginning[words[0]].append((index, words))
    # An entity's words count already, so it adds only a part of its own weight.
    weights = [clue.rarity * (0.5 if clue.is_entity else 1) for clue in clues.messages]
    sentences = []
    for ref, (_, passage) in passages.items():
        text = passage.text
        for span in passage.sentences:
            terms, found = phrase(text[span.start : span.end]), dict[int, int]()
            for term in beginning.keys() & terms:
                for index, clue in beginning[term]:
                    if (position := _find(clue, terms)) is not None:
                        found[index] = position
            if found:
                found = dict(sorted(found.items()))
                nearness = sum(weights[index] for index in found) + scores[ref]
                sentences.append(_Sentence(ref, span, terms, found, nearness))
    nearest = sorted(sentences, key=lambda sentence: -sentence.nearness)[:_SENTENCES]
    for sentence in nearest:
        start, end = sentence.span.start, sentence.span.end
        inside = (n.text for n in passages[sentence.ref][1].names if start <= n.span.start < end)
        sentence.names = {phrase(name): name for name in inside}
    return nearest


class _Things:
    """The candidates: documents that have titles, then names that are no document's."""

    def __init__(
        self,
        view: View,
        clues: Clues,
        scores: Mapping[str, float],
        titled: Mapping[Phrase, Sequence[str]],
    ) -> None:
        self.messages: list[evidence.Thing] = []
        self._of_document: dict[str, int] = {}
        self._of_short_form: dict[Phrase, int] = {}
        self._of_name: dict[Phrase, int] = {}
        ids = sorted(scores, key=lambda id: (-scores[id], id))
        survey = view.survey(ids, clues.phrases)
        for id, title, size, counts, opening in zip(ids, *survey, strict=True):
            if title.strip():
                self._of_document[id] = len(self.messages)
                for short in _short_forms(title):  # the best document that it could mean
                    self._of_short_form.setdefault(phrase(short), len(self.messages))
                thing = evidence.Thing(name=title, document_id=id, passages=size, score=scores[id])
                thing.counts.extend(counts.tolist())
                thing.opening_clues.extend(np.flatnonzero(opening).tolist())
                self.messages.append(thing)
        self._of_title = {
            title: [self._of_document[id] for id in titled[title]] for title in titled
        }

    def named_in(self, sentence: _Sentence, runs: Mapping[Phrase, int], *, add: bool) -> Named:
        named: Named = {}
        for title in sorted(self._of_title.keys() & runs, key=lambda run: (runs[run], len(run))):
            naming = evidence.NAMING_COMMON
            if title in sentence.names:
                naming = evidence.NAMING_PROPER
            elif any(_find(title, name) is not None for name in sentence.names):
                naming = evidence.NAMING_NESTED
            named |= dict.fromkeys(self._of_title[title], (runs[title], naming))
        for name, text in sentence.names.items():
            if name in self._of_title or (position := _find(name, sentence.terms)) is None:
                continue
            if name in self._of_short_form:
                named.setdefault(self._of_short_form[name], (position, evidence.NAMING_PARTIAL))
                continue
            if add and name not in self._of_name:
                self._of_name[name] = len(self.messages)
                self.messages.append(evidence.Thing(name=text))
            if name in self._of_name:
                named[self._of_name[name]] = position, evidence.NAMING_PROPER
        if (owner := self._of_document.get(sentence.ref.document_id)) is not None:
            named.setdefault(owner, (0, evidence.NAMING_UNSPECIFIED))
        return named


def _runs(terms: Phrase) -> dict[Phrase, int]:
    """Return every run of words that could be a title, with where it first stands."""
    runs = {
        terms[start : start + length]: start
        for start in reversed(range(len(terms)))
        for length in range(1, min(_TITLE_WORDS, len(terms) - start) + 1)
    }
    for stopword in _STOP_TERMS & runs.keys():
        del runs[stopword]
    return runs


def _short_forms(title: str) -> Iterator[str]:
    """Yield "Louis XIV" for "Louis XIV of France", and "Churchill" for "Winston Churchill"."""
    name = bare_title(title)
    if short := _SHORT_FORM.match(name):
        yield short[1]
    elif 1 < len(parts := name.split()) < 5 and parts[-1].istitle():
        yield parts[-1]


def _find(run: Phrase, terms: Phrase) -> int | None:
    start = -1
    for _ in range(terms.count(run[0]) if run else 0):
        start = terms.index(run[0], start + 1)
        if terms[start : start + len(run)] == run:
            return start
    return None
