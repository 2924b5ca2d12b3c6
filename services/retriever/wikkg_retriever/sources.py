"""Reads what an answer needs beside its passages: whole tables, and the text around the rest."""

import re
from collections import defaultdict
from collections.abc import Sequence

from wikkg.v1.collection_pb2 import Block, Document
from wikkg.v1.retriever_pb2 import Hit, Source, SourceTable, Surroundings
from wikkg_formats.structure.documents import structure_of, without_struck
from wikkg_formats.structure.rows import with_cells
from wikkg_retriever.stores.protocols import Stale, Store

# In characters: enough for a title block, and for the section that a passage is part of.
_OPENING, _BEFORE, _AFTER = 600, 2500, 3500
_TABLES = 3
_PAGE_END = re.compile("\f")
# Typing and matching this many cells takes about a second.
MAX_TABLE_CELLS = 100_000


def read_sources(store: Store, collection: str, passages: Sequence[Hit]) -> list[Source]:
    rows = [(hit.document_id, hit.table) for hit in passages if hit.HasField("table")]
    wanted = list(dict.fromkeys(rows))[:_TABLES]
    by_document = defaultdict[str, list[Hit]](list)
    for hit in passages:
        by_document[hit.document_id].append(hit)
    sources = []
    for id, hits in by_document.items():
        document = store.document(collection, id)
        # It may have been replaced since the search, by one that the filters would keep out.
        if document is None or document.metadata != hits[0].metadata:
            raise Stale
        source = _with_surroundings(document, [hit for hit in hits if not hit.HasField("table")])
        if positions := [position for owner, position in wanted if owner == id]:
            text, blocks = structure_of(document)
            source.tables.extend(_table(text, blocks, position, hits) for position in positions)
        sources.append(source)
    return sources


def _with_surroundings(document: Document, passages: Sequence[Hit]) -> Source:
    text = document.text if document.blocks else without_struck(document.text, " ")
    around = {
        hit.passage_id: Surroundings(
            before=text[max(0, hit.span.start - _BEFORE) : hit.span.start],
            after=text[hit.span.end : hit.span.end + _AFTER],
        )
        for hit in passages
    }
    return Source(document_id=document.id, opening=text[:_OPENING], surroundings=around)


def _table(text: str, blocks: Sequence[Block], position: int, hits: Sequence[Hit]) -> SourceTable:
    if position >= len(blocks) or not blocks[position].HasField("table"):
        raise Stale
    block, table = blocks[position], blocks[position].table
    if partial := len(table.rows) * max(2, len(table.columns)) > MAX_TABLE_CELLS:
        found = {hit.span.start for hit in hits}
        below = table.rows[table.header_rows :]
        kept = [
            *table.rows[: table.header_rows],
            *(row for row in below if row.span.start in found),
        ]
        del table.rows[:]
        table.rows.extend(kept)
    ends = [end.start() for end in _PAGE_END.finditer(text, block.span.start, block.span.end)]
    return SourceTable(
        position=position, block=with_cells(text, block), partial=partial, page_ends=ends
    )
