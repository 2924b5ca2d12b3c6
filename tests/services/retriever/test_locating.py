from hypothesis import given
from hypothesis import strategies as st

from wikkg import document
from wikkg.v1.collection_pb2 import Span
from wikkg.v1.retriever_pb2 import Hit
from wikkg_formats.structure.documents import structure_of
from wikkg_retriever.ingest.locations import Locator
from wikkg_runtime.text.citations import citation

PIECES = st.sampled_from(["word ", "\n", "\f", "\n# One\n", "\n## Two\n"])


@given(st.lists(PIECES, min_size=1).map("".join), st.data())
def test_a_citations_place_does_not_depend_on_where_its_passage_was_cut(text, data):
    text += "word"
    at = data.draw(st.sampled_from([n for n, letter in enumerate(text) if letter.isalpha()]))
    start = data.draw(st.integers(0, at))

    def place(first):
        hit = Hit(
            locations=Locator(*structure_of(document("a", text))).within(
                Span(start=first, end=len(text))
            )
        )
        cited = citation(hit, (at - first, at - first + 1))
        return cited.page, cited.heading

    assert place(start) == place(0)
    assert place(start)[0] == ("\f" in text) + text.count("\f", 0, at + 1)
