"""How candidates are chosen, whichever store holds them."""

from collections.abc import Mapping

from wikkg_retriever.records import PassageRef


def shortlist(scores: Mapping[PassageRef, float], depth: int) -> set[PassageRef]:
    """Return the `depth` best passages, and the best of each of the `depth` best documents."""
    chosen: set[PassageRef] = set()
    documents: set[str] = set()
    for rank, ref in enumerate(sorted(scores, key=lambda ref: (-scores[ref], ref))):
        if len(documents) == depth:
            break
        if rank < depth or ref.document_id not in documents:
            chosen.add(ref)
            documents.add(ref.document_id)
    return chosen
