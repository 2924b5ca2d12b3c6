"""What is stored of a passage besides its vectors: its sentences, names, pages and terms."""

from collections.abc import Sequence

from wikkg.v1.collection_pb2 import Document, Passage, Span
from wikkg_retriever.ingest.locations import Locator
from wikkg_retriever.records import EncodedPassage, PassageRef
from wikkg_retriever.scoring.terms import passage_terms
from wikkg_runtime.text.analysers import Analyser
from wikkg_runtime.text.names import NameFinder, sentences_of


def analyse(document: Document, spans: Sequence[Span], analyser: Analyser) -> list[EncodedPassage]:
    title, whole = document.title, document.text
    finder, locator, passages = NameFinder(whole), Locator(whole), []
    for ordinal, span in enumerate(spans):
        text = whole[span.start : span.end]
        sentences = sentences_of(text, analyser.language)
        passage = Passage(
            id=PassageRef(document.id, ordinal).id,
            text=text,
            span=span,
            sentences=sentences,
            names=finder.find(text, sentences),
            locations=locator.within(span),
        )
        passages.append(EncodedPassage(passage, passage_terms(title, text, analyser)))
    return passages
