"""Makes a citation, for whichever service answers."""

from wikkg.v1.collection_pb2 import Location
from wikkg.v1.generator_pb2 import Citation
from wikkg.v1.retriever_pb2 import Hit


def place_at(passage: Hit, position: int) -> Location:
    before = [location for location in passage.locations if location.start <= position]
    return before[-1] if before else Location()


def citation(passage: Hit, span: tuple[int, int]) -> Citation:
    place = place_at(passage, span[0])
    return Citation(
        document_id=passage.document_id,
        passage_id=passage.passage_id,
        title=passage.title,
        text=passage.text,
        start=span[0],
        end=span[1],
        page=place.page,
        heading=place.heading,
        sheet=place.sheet,
        row=place.row,
        part=place.part,
    )


def subject_of(title: str, context: str) -> str:
    """Return what a passage is read under."""
    return " › ".join(filter(None, [title, context]))


def under_subject(title: str, context: str, text: str) -> str:
    """Return a passage as the encoders and the reranker read it."""
    return f"{subject_of(title, context)} {text}".strip()
