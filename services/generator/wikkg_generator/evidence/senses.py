"""Leaves out what is about another sense of a name than the one that the caller chose."""

from collections.abc import Sequence

from wikkg.v1.linker_pb2 import Mention
from wikkg_generator.evidence.extracts import Extract
from wikkg_runtime.models import Embedder
from wikkg_runtime.text.words import content_stems


async def of_chosen_senses(
    embedder: Embedder, mentions: Sequence[Mention], extracts: list[Extract]
) -> list[Extract]:
    for mention in mentions:
        others = [sense.entity for sense in mention.senses if sense.entity.id != mention.entity.id]
        if not (others and extracts):
            continue
        described = [
            f"{entity.label}: {entity.description}" for entity in (mention.entity, *others)
        ]
        vectors = await embedder.embed(
            [*described, *(extract.with_subject for extract in extracts)]
        )
        nearest = (vectors[len(described) :] @ vectors[: len(described)].T).argmax(axis=1)
        name = content_stems(mention.text)
        extracts = [
            extract
            for extract, sense in zip(extracts, nearest, strict=True)
            if sense == 0 or not name <= content_stems(extract.with_subject)
        ]
    return extracts
