"""What is stored of a passage besides its vectors: its sentences, names and terms."""

from collections.abc import Sequence

from wikkg.v1.collection_pb2 import Document, Passage
from wikkg_retriever.records import EncodedPassage, PassageRef
from wikkg_retriever.scoring.terms import passage_terms
from wikkg_runtime.text.analysers import Analyser
from wikkg_runtime.text.names import NameFinder, sentences_of


def analyse(
    document: Document, passages: Sequence[Passage], analyser: Analyser
) -> list[EncodedPassage]:
    finder, analysed = NameFinder(document.text), []
    for ordinal, passage in enumerate(passages):
        passage.id = PassageRef(document.id, ordinal).id
        passage.sentences.extend(sentences_of(passage.text, analyser.language))
        passage.names.extend(finder.find(passage.text, passage.sentences))
        analysed.append(EncodedPassage(passage, passage_terms(document.title, passage, analyser)))
    return analysed
