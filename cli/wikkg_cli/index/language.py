"""Checks a new collection's language against all that went into it."""

from collections.abc import Sequence
from contextlib import suppress

from wikkg import Client
from wikkg.errors import NotFound
from wikkg_cli.index.reindex import reindex_with_progress
from wikkg_cli.terminal import notice
from wikkg_runtime.text.analysers import ENGLISH
from wikkg_runtime.text.languages import detect_language

_SAMPLE = 50


def review_language(client: Client, name: str, ids: Sequence[str]) -> None:
    """The retriever could judge only by the first documents, which may be the odd ones out."""
    texts = []
    for id in ids[:: -(-len(ids) // _SAMPLE) or 1]:
        with suppress(NotFound):  # it was refused
            texts.append(client.get_document(id, collection=name).document.text)
    language = detect_language(texts)
    if not texts or language == (client.get_collection(name).encoders.language or ENGLISH):
        return
    notice(f"Taken together, the documents are in {language!r}, so {name!r} changes to that.")
    reindex_with_progress(client, name, language=language)
