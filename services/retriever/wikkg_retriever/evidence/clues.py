"""A question's words and entities, as the index knows them."""

from typing import NamedTuple

from wikkg.v1.collection_pb2 import Span
from wikkg.v1.evidence_pb2 import Clue
from wikkg_retriever.bridges import find_bridges
from wikkg_retriever.scoring.bm25 import idf
from wikkg_retriever.scoring.terms import Phrase, phrase
from wikkg_retriever.stores.protocols import View
from wikkg_runtime.text.names import names_in
from wikkg_runtime.text.words import STOPWORDS, WORD, fold

# A longer question keeps its rarest, wherever they stand in it.
_MAX_WORDS, _MAX_ENTITIES = 100, 16


class Clues(NamedTuple):
    """The words come first, then the entities. One phrase may be both."""

    phrases: list[Phrase]
    messages: list[Clue]

    def positions(self, *, entities: bool) -> dict[Phrase, int]:
        pairs = enumerate(zip(self.phrases, self.messages, strict=True))
        return {words: index for index, (words, clue) in pairs if clue.is_entity == entities}


def find_clues(view: View, question: str) -> Clues:
    words: dict[Phrase, Clue] = {}
    for word in WORD.finditer(question):
        if fold(word[0]) not in STOPWORDS:
            span = Span(start=word.start(), end=word.end())
            words.setdefault(phrase(word[0]), Clue(text=word[0], span=span))

    entities: dict[Phrase, Clue] = {}
    for named in find_bridges(view, question, names_in(question), any_case=True):
        span = Span(start=named.start, end=named.end)
        entities.setdefault(phrase(named.text), Clue(text=named.text, span=span, is_entity=True))

    every = list((words | entities).keys() - {()})
    holders, size = (
        dict(zip(every, view.count([[words] for words in every], [])[0], strict=True)),
        view.size,
    )
    titles, clues = view.titles(entities), Clues([], [])
    for kind, limit in ((words, _MAX_WORDS), (entities, _MAX_ENTITIES)):
        rarest = set(sorted(filter(holders.get, kind), key=holders.__getitem__)[:limit])
        for clue_phrase in filter(rarest.__contains__, kind):
            kind[clue_phrase].rarity = idf(holders[clue_phrase], size)
            kind[clue_phrase].has_document = clue_phrase in titles
            clues.phrases.append(clue_phrase)
            clues.messages.append(kind[clue_phrase])
    return clues
