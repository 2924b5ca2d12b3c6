"""The retriever's evidence for a question, as arrays."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from wikkg.v1.evidence_pb2 import NAMING_UNSPECIFIED, FindEvidenceResponse
from wikkg_reasoner.answer_type import answer_type_of
from wikkg_runtime.models import Floats
from wikkg_runtime.text.words import bare_title, content_stems

Indices = NDArray[np.int64]
Flags = NDArray[np.bool_]

# Words at which a clue's pull on a name has fallen to a third.
_REACH = 8


class Tables:
    """Each array's comment gives its axes. A tie is a sentence with a thing that it names."""

    def __init__(self, question: str, reply: FindEvidenceResponse) -> None:
        self.question, self.reply, self.answer_type = question, reply, answer_type_of(question)
        self._read_clues()
        self._read_things()
        self._read_sentences()
        self._read_ties()

    @property
    def is_answerable(self) -> bool:
        return bool(self.is_entity.any() and self.reply.things)

    def _read_clues(self) -> None:
        clues = self.reply.clues
        self.idf = floats(clue.rarity for clue in clues)
        self.is_entity = _flags(clue.is_entity for clue in clues)
        self.is_capital = _flags(not clue.text.islower() for clue in clues)
        self.starts = _indices(clue.span.start for clue in clues)
        self.ends = _indices(clue.span.end for clue in clues)
        self.stems = [content_stems(clue.text) for clue in clues]
        kinds = [self.question[start:end] for start, end in self.answer_type.spans]
        kind, nouns = content_stems(" ".join(kinds)), {phrase.split()[-1] for phrase in kinds}
        noun = content_stems(" ".join(nouns))
        # Clues that say what kind of thing is wanted, and those that are its very noun.
        self.is_kind = _flags(bool(stems) and stems <= kind for stems in self.stems)
        self.is_noun = _flags(bool(stems) and stems <= noun for stems in self.stems)
        # clues × clues: whether the second stands within the first
        self.within = (self.starts[:, None] <= self.starts) & (self.ends <= self.ends[:, None])
        longer = (self.ends - self.starts)[:, None] > self.ends - self.starts
        self.is_nested: Flags = (self.within & longer)[self.is_entity].sum(axis=0) > 0

    def _read_things(self) -> None:
        things = self.reply.things
        self.passages = floats(thing.passages for thing in things)
        self.scores = floats(thing.score for thing in things)
        # things × clues: passages of its document that have it, and whether its opening or name do
        self.counts = np.zeros((len(things), len(self.idf)), np.float32)
        self.in_opening, self.in_name = np.zeros_like(self.counts), np.zeros_like(self.counts)
        # things: the share of its name that the question has, and the words in it
        self.asked, self.name_words = np.zeros((2, len(things)), np.float32)
        asked, words = content_stems(self.question), defaultdict(list)
        for index in np.flatnonzero(~self.is_entity).tolist():
            for stem in self.stems[index]:
                words[stem].append(index)
        for row, thing in enumerate(things):
            if thing.passages:
                self.counts[row] = thing.counts[:]
                self.in_opening[row, thing.opening_clues[:]] = 1
            stems = content_stems(bare_title(thing.name))
            self.name_words[row] = len(stems)
            if shared := stems & asked:
                self.asked[row] = len(shared) / len(stems)
                self.in_name[row, [index for stem in shared for index in words[stem]]] = 1

    def _read_sentences(self) -> None:
        sentences, passages = self.reply.sentences, self.reply.passages
        self.words = floats(sentence.words for sentence in sentences)
        passage = _indices(sentence.passage for sentence in sentences)
        self.passage_scores = floats(read.hit.score for read in passages)[passage]
        self.opens = _flags(read.hit.span.start == 0 for read in passages)[passage]
        # sentences × clues: where it stands there, and whether the document is about it
        self.positions = np.full((len(sentences), len(self.idf)), np.inf, np.float32)
        rows = np.repeat(np.arange(len(sentences)), [len(sentence.clues) for sentence in sentences])
        columns = _indices(chain.from_iterable(sentence.clues for sentence in sentences))
        self.positions[rows, columns] = [
            p for sentence in sentences for p in sentence.clue_positions
        ]
        self.has: Flags = np.isfinite(self.positions)
        about = np.zeros((len(passages), len(self.idf)), bool)
        for row, read in enumerate(passages):
            about[row, read.about[:]] = True
        self.about: Flags = about[passage]

    def _read_ties(self) -> None:
        sentences = self.reply.sentences
        things = _indices(chain.from_iterable(sentence.things for sentence in sentences))
        # By thing, and for each its sentences that are nearest to the question first.
        order = np.argsort(things, kind="stable")
        self.tie_things = things[order]
        sizes = [len(sentence.things) for sentence in sentences]
        self.tie_sentences = np.repeat(np.arange(len(sentences)), sizes)[order]
        self.namings = _indices(chain.from_iterable(sentence.namings for sentence in sentences))[
            order
        ]
        self.tie_positions = floats(p for sentence in sentences for p in sentence.thing_positions)[
            order
        ]
        self.is_named: Flags = self.namings != NAMING_UNSPECIFIED
        homes = np.array([passage.hit.document_id for passage in self.reply.passages], object)
        owners = np.array([thing.document_id for thing in self.reply.things], object)
        passage = _indices(sentence.passage for sentence in sentences)[self.tie_sentences]
        self.is_own: Flags = homes[passage] == owners[self.tie_things]
        # ties × clues: 1 beside the name, and less with distance
        distances = np.abs(self.positions[self.tie_sentences] - self.tie_positions[:, None])
        self.closeness: Floats = np.exp(-distances / _REACH) * self.is_named[:, None]

    def by_thing(self, combine: np.ufunc, values: Floats) -> Floats:
        """Combine a row for each tie into a row for each thing, which is 0 if it has no tie."""
        combined = np.zeros((len(self.passages), values.shape[1]), np.float32)
        things, firsts = np.unique(self.tie_things, return_index=True)
        combined[things] = combine.reduceat(values.astype(np.float32), firsts)
        return combined


def floats(values: Iterable[float]) -> Floats:
    return np.fromiter(values, np.float32)


def _indices(values: Iterable[int]) -> Indices:
    return np.fromiter(values, np.int64)


def _flags(values: Iterable[bool]) -> Flags:
    return np.fromiter(values, bool)
