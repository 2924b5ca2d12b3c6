"""A Pyserini index, for BM25 or SPLADE's impacts, with the queries that Pyserini would make."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wikkg import document
from wikkg.errors import FailedPrecondition
from wikkg.v1.collection_pb2 import Document
from wikkg_retriever.scoring.bm25 import K1, B
from wikkg_retriever.stores.attached.java import java_class
from wikkg_retriever.stores.postings import Rows
from wikkg_runtime.models import Floats, SparseVector
from wikkg_runtime.models.tokenizer import read_vocabulary

_FIELD = "contents"
# Pyserini's SPLADE encoders turn a weight of 5 into the whole number 256.
_IMPACT_SCALE = 256 / 5
# pyjnius would choose the wrong one of two constructors.
_OF_READER = "(Lorg/apache/lucene/index/IndexReader;)V"

Weighted = Mapping[str, int]


def digest(folder: Path) -> str | None:
    """The last commit names every file of the index, each with an id of its own."""
    with suppress(OSError, ValueError):
        last = max(folder.glob("segments_*"), key=lambda path: int(path.name[9:], 36))
        return hashlib.sha256(last.read_bytes()).hexdigest()
    return None


def impacts(vector: SparseVector, vocabulary: Mapping[int, str]) -> dict[str, int]:
    rounded = np.rint(vector.weights.astype(np.float64) * _IMPACT_SCALE).astype(int).tolist()
    return {vocabulary[t]: n for t, n in zip(vector.terms.tolist(), rounded, strict=True) if n}


def _lucene(name: str) -> Any:
    return java_class(f"org.apache.lucene.{name}")


class LuceneIndex:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if not digest(folder):
            raise FailedPrecondition(
                f"{folder} is not a Lucene index. Name the folder that holds a segments_N file."
            )
        reader, path = _lucene("index.DirectoryReader"), java_class("java.io.File")(str(folder))
        try:
            self._reader = reader.open(_lucene("store.FSDirectory").open(path.toPath()))
        except Exception as error:
            cause = getattr(error, "innermessage", error)
            raise FailedPrecondition(
                f"Lucene cannot open the index in {folder} ({cause}). Copy or build it again."
            ) from None
        self._leaves = [(leaf.docBase, leaf) for leaf in self._reader.leaves().toArray()]
        english = java_class("io.anserini.analysis.DefaultEnglishAnalyzer")
        self._analyser = english.newDefaultInstance()
        self.size: int = self._reader.numDocs()
        self.holds_impacts = self._has_word_pieces()
        self._searcher = _lucene("search.IndexSearcher")(self._reader, signature=_OF_READER)
        self._searcher.setSimilarity(
            java_class("io.anserini.search.similarity.ImpactSimilarity")()
            if self.holds_impacts
            else _lucene("search.similarities.BM25Similarity")(K1, B)
        )

    def words(self, text: str) -> Counter[str]:
        analyse = java_class("io.anserini.analysis.AnalyzerUtils").analyze
        return Counter(analyse(self._analyser, text.replace("\0", " ")).toArray())

    def is_telling(self, term: str) -> bool:
        """Pyserini's impact searcher leaves out a term that every passage has."""
        return bool(self._reader.docFreq(_lucene("index.Term")(_FIELD, term)) < self.size)

    def query(self, terms: Weighted) -> Any:
        builder = _lucene("search.BooleanQuery$Builder")()
        optional = _lucene("search.BooleanClause$Occur").SHOULD
        for text, weight in terms.items():
            if not self.holds_impacts or self.is_telling(text):
                matching = _lucene("search.TermQuery")(_lucene("index.Term")(_FIELD, text))
                builder.add(_lucene("search.BoostQuery")(matching, float(weight)), optional)
        return self._searcher.rewrite(builder.build())

    def search(self, query: Any, k: int) -> list[int]:
        return [hit.doc for hit in self._searcher.search(query, k).scoreDocs]

    def scores(self, query: Any, numbers: NDArray[np.int32]) -> Floats:
        """Score the documents of these numbers. One that does not match, or is -1, gets 0."""
        weight = self._searcher.createWeight(query, _lucene("search.ScoreMode").COMPLETE, 1.0)
        scores, order = np.zeros(len(numbers), np.float32), np.argsort(numbers)
        ends = numbers[order].searchsorted([base for base, _ in self._leaves])
        for (base, leaf), wanted in zip(self._leaves, np.split(order, ends)[1:], strict=True):
            if len(wanted) and (scorer := weight.scorer(leaf)) is not None:
                matches, at = scorer.iterator(), -1
                for index, number in zip(wanted, (numbers[wanted] - base).tolist(), strict=True):
                    at = matches.advance(number) if at < number else at
                    if at == number:
                        scores[index] = scorer.score()
        return scores

    def ids(self) -> Iterator[tuple[int, str]]:
        live = _lucene("index.MultiBits").getLiveDocs(self._reader)
        fields = self._reader.storedFields()
        for number in range(self._reader.maxDoc()):
            if live is None or live.get(number):
                yield number, fields.document(number).get("id")

    def keeps_texts(self) -> bool:
        return bool(_document_of(self._reader.storedFields().document(0), self.holds_impacts).text)

    def documents(self) -> Iterator[Document]:
        """Yield the texts that the index kept. If the ids count from 0, it is in that order."""
        numbers = {id: number for number, id in self.ids()}
        counted = [str(row) for row in range(len(numbers))]
        fields = self._reader.storedFields()
        for id in counted if numbers.keys() == set(counted) else numbers:
            yield _document_of(fields.document(numbers[id]), self.holds_impacts)

    def _has_word_pieces(self) -> bool:
        """No analyser for words leaves "##" in front of one."""
        fields = (leaf.reader().terms(_FIELD) for _, leaf in self._leaves)
        if not (cursors := [terms.iterator() for terms in fields if terms is not None]):
            raise FailedPrecondition(
                f"The index in {self.folder} has no terms in a field {_FIELD!r}. It must be one "
                "for BM25 or impacts, not for dense vectors."
            )
        mark = _lucene("index.Term")(_FIELD, "##").bytes()
        return any(
            cursor.seekCeil(mark).name() != "END" and cursor.term().utf8ToString().startswith("##")
            for cursor in cursors
        )


def _document_of(stored: Any, holds_impacts: bool) -> Document:
    raw, record = stored.get("raw") or "", dict[str, Any]()
    with suppress(ValueError):
        record = json.loads(raw) if raw.startswith("{") else {}
    text = record.get("text", record.get("contents") if record else raw)
    # What an impact index stores as its contents is each term, as often as its weight says.
    text = text or ("" if holds_impacts else stored.get(_FIELD))
    return document(stored.get("id"), text or "", title=record.get("title") or "")


class LuceneChannel:
    """An index in terms of the collection's rows. `model` is the SPLADE of an impact index."""

    def __init__(self, index: LuceneIndex, numbers: NDArray[np.int32], model: str | None) -> None:
        self._index, self._numbers = index, numbers
        self._vocabulary = read_vocabulary(model) if model else {}
        self._rows = np.zeros(numbers.max() + 1, np.int32)
        self._rows[numbers[numbers >= 0]] = np.flatnonzero(numbers >= 0)

    def search(
        self, asked: str | SparseVector, k: int, allowed: NDArray[np.bool_] | None
    ) -> list[int]:
        query, reach = self._query(asked), k
        while True:
            rows = self._rows[self._index.search(query, reach)]
            kept = rows if allowed is None else rows[allowed[rows]]
            if len(kept) >= k or len(rows) < reach:
                return [int(row) for row in kept[:k]]
            reach *= 8

    def scores(self, asked: str | SparseVector, rows: Rows) -> Floats:
        return self._index.scores(self._query(asked), self._numbers[rows])

    def _query(self, asked: str | SparseVector) -> Any:
        index = self._index
        terms = index.words(asked) if isinstance(asked, str) else impacts(asked, self._vocabulary)
        return index.query(terms)
