"""Words and phrases, weighed by BM25. Every collection has this channel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from wikkg_retriever.channels.protocol import Pending
from wikkg_retriever.records import EncoderNames, PassageRef, Scores
from wikkg_retriever.scoring.terms import Phrase, query_phrases
from wikkg_retriever.stores.protocols import Terms
from wikkg_runtime.models import Models
from wikkg_runtime.text.analysers import Analyser


@dataclass(frozen=True)
class Bm25Query:
    phrases: Mapping[Phrase, float]
    text: str

    def candidates(self, view: Terms, depth: int) -> set[PassageRef]:
        return view.best_by_phrases(self.phrases, depth, self.text)

    def scores(self, view: Terms, refs: Sequence[PassageRef]) -> Scores:
        return view.bm25(self.phrases, refs, self.text)


@dataclass(frozen=True)
class Bm25:
    analyser: Analyser
    model: None = None

    @classmethod
    async def load(cls, models: Models, names: EncoderNames, exact: bool) -> Self:
        return cls(names.analyser)

    async def encode(self, pending: Sequence[Pending]) -> None:
        """A passage has its terms from the start, since titles and names are found by them too."""

    async def queries(self, texts: Sequence[str]) -> list[Bm25Query]:
        return [Bm25Query(query_phrases(text, self.analyser), text) for text in texts]
