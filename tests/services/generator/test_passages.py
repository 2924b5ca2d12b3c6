import pytest

from wikkg.v1.retriever_pb2 import Hit, Hop
from wikkg_generator.evidence.passages import choose_passages


def hit(id, score, start=None):
    hop = None if start is None else Hop(entity="x", from_passage_id=start)
    return Hit(passage_id=id, score=score, hop=hop)


@pytest.mark.parametrize(
    ("ranked", "read"),
    [
        ([hit("a", 1), hit("b", 0.8)], "a"),
        ([hit("a", 1), hit("b", 0.99), hit("c", 0.98), hit("d", 0.97)], "abc"),
        ([hit("a", 1), hit("b", 0.85), hit("c", 0.8, "a"), hit("d", 0.75, "c")], "acd"),
        ([hit("a", 1), hit("b", 0.85), hit("c", 0.8, "b")], "a"),
        ([hit("a", 1), hit("b", 0.8, ""), hit("c", 0.75, "b")], "abc"),
        ([hit("a", 1), hit("b", 0.5, "a")], "a"),
    ],
    ids=["clear", "close", "chain", "hop from a weak one", "named by the query", "weak hop"],
)
def test_the_best_passages_are_read_with_the_ends_of_their_hops(ranked, read):
    assert "".join(passage.passage_id for passage in choose_passages(ranked)) == read
