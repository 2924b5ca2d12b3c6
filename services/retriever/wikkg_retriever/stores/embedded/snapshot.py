"""The index of one state of a collection, and how it catches up with the record."""

from collections import OrderedDict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from threading import Lock

import numpy as np
from numpy.typing import NDArray

from wikkg_retriever.scoring import bm25
from wikkg_retriever.scoring.terms import Phrase
from wikkg_retriever.stores.embedded.segments import VECTORS, WORDS, Piece, Segment, Source, merged
from wikkg_retriever.stores.embedded.vectors import VectorSegment
from wikkg_retriever.stores.postings import Rows, WordIndex, WordSegment, among, joined
from wikkg_runtime.models import Floats, SparseVector

Postings = tuple[Rows, Floats]
Flags = NDArray[np.bool_]

# The linker and the search that follows it ask for the same words, and most searches for some.
_REMEMBERED_ROWS, _ROWS_AN_ENTRY = 4_000_000, 200
# The least product that counts as near is judged from one in so many.
_SAMPLING = 16

# A scan is bound by memory, of which a few cores can read more than one.
_scanners = ThreadPoolExecutor(4, "scan")


class Layout:
    """The pieces that a state's index is made of. Those that are not built yet are its debt."""

    def __init__(self, source: Source, earlier: "Layout | None") -> None:
        self._source = source
        self.words: list[Piece[WordSegment]] = source.pieces(
            WORDS, earlier.words if earlier else ()
        )
        self.vectors: list[Piece[VectorSegment]] = source.pieces(
            VECTORS, earlier.vectors if earlier else ()
        )

    @property
    def debt(self) -> int:
        every: list[Piece[WordSegment] | Piece[VectorSegment]] = [*self.words, *self.vectors]
        return sum(len(piece.keys) for piece in every if piece.segment is None)

    def build(self) -> None:
        built = self._source.built
        self.words = [built(WORDS, piece) for piece in merged(self.words, files_too=False)]
        self.vectors = [built(VECTORS, piece) for piece in merged(self.vectors, files_too=False)]


class Snapshot:
    """Immutable. Its statistics count live passages only, so it ranks as a fresh build would."""

    def __init__(self, generation: int, layout: Layout) -> None:
        self.generation, self.layout = generation, layout
        self.words = WordIndex([piece.segment for piece in layout.words if piece.segment])
        self.live: Flags = joined(map(_live, layout.words), np.bool_)
        self.size = int(np.count_nonzero(self.live))
        lengths = self.words.lengths
        self._mean_length = float(lengths.mean(where=self.live)) if self.size else 1
        self._vectors = [piece.segment for piece in layout.vectors if piece.segment]
        # For each vector, whether it is live, and its passage's row if it is.
        self._is_live: Flags = joined(map(_live, layout.vectors), np.bool_)
        passages = joined((segment.arrays["passages"] for segment in self._vectors), np.int64)
        self._rows = self.words.keys.searchsorted(passages * self._is_live).astype(np.int32)
        self.encoded = np.zeros_like(self.live)
        self.encoded[self._rows[self._is_live]] = True
        self._firsts = np.cumsum([0, *(len(segment.keys) for segment in self._vectors)])
        self._remembered, self._held, self._lock = OrderedDict[Phrase, Postings](), 0, Lock()

    def postings(self, phrases: Iterable[Phrase]) -> dict[Phrase, Postings]:
        """Return the rows that hold each phrase, in order, and its term of their BM25 sum."""
        wanted = list(dict.fromkeys(phrases))
        with self._lock:
            found = {
                words: self._remembered[words] for words in wanted if words in self._remembered
            }
            for words in found:
                self._remembered.move_to_end(words)
        if not (new := [words for words in wanted if words not in found]):
            return found
        for words, (rows, counts) in zip(new, self.words.counts(new), strict=True):
            if self.size < len(self.live):
                rows, counts = rows[self.live[rows]], counts[self.live[rows]]
            saturation = bm25.saturation(self.words.lengths[rows], self._mean_length)
            found[words] = rows.copy(), bm25.term_scores(counts, saturation, len(rows), self.size)
        with self._lock:
            for words in filter(lambda words: words not in self._remembered, new):
                self._remembered[words] = found[words]
                self._held += len(found[words][0]) + _ROWS_AN_ENTRY
            while self._held > _REMEMBERED_ROWS:
                self._held -= len(self._remembered.popitem(last=False)[1][0]) + _ROWS_AN_ENTRY
        return found

    def sparse_products(self, query: SparseVector) -> Postings:
        scores = joined((segment.sparse_products(query) for segment in self._vectors), np.float32)
        matching = np.flatnonzero((scores > 0) & self._is_live)
        return self._rows[matching], scores[matching]

    def products(self, vector: Floats, visible: Flags) -> Postings:
        chosen = np.flatnonzero(self._is_live & visible[self._rows])
        by_segment = np.split(chosen, chosen.searchsorted(self._firsts[1:-1]))
        products = (
            segment.products(vector, some - first)
            for segment, first, some in zip(self._vectors, self._firsts, by_segment, strict=False)
            if len(some)
        )
        return self._rows[chosen], joined(products, np.float32)

    def neighbours(self, vector: Floats, visible: Flags, count: int) -> Postings:
        """Return what is visible of the nearest vectors, which are about `count`.

        All are scanned. A graph such as HNSW gets lost among hundreds of near copies, which is
        what the rows of a table are.
        """
        by_segment = _scanners.map(lambda segment: segment.products(vector), self._vectors)
        products = joined(by_segment, np.float32)
        sample = products[::_SAMPLING]
        rank = min(len(sample), count // _SAMPLING + 1)
        chosen = np.flatnonzero(products >= np.partition(sample, -rank)[-rank])
        chosen = chosen[self._is_live[chosen] & visible[self._rows[chosen]]]
        return self._rows[chosen], products[chosen]


def _live(piece: Piece[Segment]) -> Flags:
    keys = piece.segment.keys if piece.segment else piece.keys
    return among(keys, piece.keys) if piece.is_spoilt else np.ones(len(keys), bool)
