"""Makes a citation, for whichever service answers."""

from wikkg.v1.generator_pb2 import Citation
from wikkg.v1.retriever_pb2 import Hit


def citation(passage: Hit, span: tuple[int, int]) -> Citation:
    before = [location for location in passage.locations if location.start <= span[0]]
    return Citation(
        document_id=passage.document_id,
        passage_id=passage.passage_id,
        title=passage.title,
        text=passage.text,
        start=span[0],
        end=span[1],
        page=before[-1].page if before else 0,
        heading=before[-1].heading if before else "",
    )
