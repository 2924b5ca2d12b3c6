"""Shows replies to a person."""

import json
from collections.abc import Sequence

from google.protobuf.message import Message
from rich.padding import Padding
from rich.text import Text

from wikkg import to_dict
from wikkg.sources import name_of, place_of
from wikkg.v1.collection_pb2 import Collection
from wikkg.v1.gateway_pb2 import AskResponse, LinkResponse, SearchResponse
from wikkg.v1.generator_pb2 import Citation
from wikkg.v1.kg_pb2 import Relation
from wikkg.v1.linker_pb2 import Expansion, Mention
from wikkg.v1.reasoner_pb2 import Candidate
from wikkg.v1.retriever_pb2 import Channel, Hit
from wikkg_cli.terminal import counted, notice, out, plain, show_facts, table_of

_SNIPPET = 240
_AROUND_SPAN = 110
_DROPPED_SHOWN = 5
_COPIES_SHOWN = 3
_SENSES_OFFERED = 4
_CANDIDATES_SHOWN, _EDGES_SHOWN = 3, 3
_INCOMING = {
    "instance of": "has instance",
    "subclass of": "has subclass",
    "part of": "has part",
    "has part": "part of",
}


def print_json(message: Message) -> None:
    print(json.dumps(to_dict(message)), flush=True)


def show_link(reply: LinkResponse) -> None:
    _show_mentions(reply.mentions)
    if reply.expansions:
        _show_expansions(reply.expansions)


def show_search(reply: SearchResponse, explain: bool, passages: bool) -> None:
    _show_corrections(reply)
    if explain:
        _show_stages(reply)
        _heading("Hits")
    _show_hits(reply.passages if passages else reply.hits, explain)
    _offer_senses(reply.mentions)


def show_answer(reply: AskResponse, explain: bool) -> None:
    _show_corrections(reply)
    if explain:
        _show_stages(reply)
        _heading("Hits")
        _show_hits(reply.hits, explain)
        if reply.candidates:
            _show_candidates(reply.candidates)
        _heading("Answer")
        read = ", ".join(reply.explanation.passages_read) or "nothing"
        by = f" Answered by: {reply.answerer}." if reply.answer else ""
        out.print(plain(f"Read {read}.{by} Confidence {reply.confidence:.2f}."), style="dim")
    if reply.abstained:
        out.print(plain(f"No answer. {reply.refusal_reason}"))
        if reply.hits and not explain:
            _show_hits(reply.hits[:3], explain)
        return
    out.print("\n".join(map(plain, reply.answer.splitlines())), style="bold")
    if reply.working:
        out.print(plain(reply.working))
    for number, citation in enumerate(reply.citations, 1):
        _show_citation(f"  [{number}] ", citation)
    for conflict in reply.conflicts:
        if conflict.citation in reply.citations:
            out.print(plain(conflict.reason))
        else:
            out.print(plain(f"Not {conflict.answer}. {conflict.reason}"))
            _show_citation("      ", conflict.citation)


def _show_citation(lead: str, citation: Citation) -> None:
    out.print(Text.assemble(lead, (plain(name_of(citation)), "cyan"), plain(place_of(citation))))
    out.print(Padding(_quotation(citation), (0, 0, 0, 6), expand=False))


def show_collections(collections: Sequence[Collection]) -> None:
    table = table_of("name", "documents", "passages", "dense", "sparse", "language")
    for collection in collections:
        sizes = f"{collection.documents:,}", f"{collection.passages:,}"
        table.add_row(
            collection.name,
            *sizes,
            plain(collection.encoders.dense),
            plain(collection.encoders.sparse),
            collection.encoders.language or "en",
        )
    out.print(table if collections else "No collections. `wikkg index PATH` creates one.")


def show_collection(collection: Collection) -> None:
    facts = {
        "name": collection.name,
        "documents": f"{collection.documents:,}",
        "passages": f"{collection.passages:,}",
        "to encode": f"{collection.unencoded:,}" * bool(collection.unencoded),
        "language": collection.encoders.language or "en",
        "dense": collection.encoders.dense,
        "sparse": collection.encoders.sparse,
        "access": "read-only, from PLAID or Lucene indexes" if collection.read_only else "",
        "note": collection.description,
    }
    show_facts(facts, width=11)


def _show_corrections(reply: SearchResponse | AskResponse) -> None:
    for correction in reply.corrections:
        notice(
            f"No document has “{correction.typed}”, so “{correction.spelling}” was searched for."
        )


def _offer_senses(mentions: Sequence[Mention]) -> None:
    for mention in mentions:
        if mention.ambiguous and (mention.named or len(mentions) == 1):
            notice(f"{mention.text!r} is ambiguous. Choose a sense with --sense:")
            for sense in mention.senses[:_SENSES_OFFERED]:
                notice(f"  {sense.entity.id}  {sense.entity.label}  {sense.entity.description}")


def _show_stages(reply: SearchResponse | AskResponse) -> None:
    _heading("Mentions")
    _show_mentions(reply.mentions)
    _show_expansions(reply.expansions)
    _heading("Searched for")
    for reading in (*reply.explanation.readings, *reply.explanation.context):
        out.print(plain(f"{reading.weight:.2f}  {reading.text}"))
    times = [f"{t.stage} {t.elapsed.ToMilliseconds():,} ms" for t in reply.explanation.times]
    scored = counted(reply.explanation.candidates, "passage")
    out.print(f"Scored {scored}. Time: {', '.join(times)}.", style="dim")


def _show_mentions(mentions: Sequence[Mention]) -> None:
    table = table_of("mention", "kind", "entity", "confidence", "other senses")
    for mention in mentions:
        entity = f"{mention.entity.id} {mention.entity.label}"
        entity += f" ({mention.entity.description})" if mention.entity.description else ""
        others = [
            f"{s.entity.id} {s.entity.label} {s.probability:.2f}" for s in mention.senses[1:4]
        ]
        kind = "name" if mention.named else "concept"
        table.add_row(
            *map(
                plain, (mention.text, kind, entity, f"{mention.confidence:.2f}", "; ".join(others))
            )
        )
    out.print(table if mentions else "No mentions.")


def _show_expansions(expansions: Sequence[Expansion]) -> None:
    _heading("Expansions")
    dropped = sorted(
        (expansion for expansion in expansions if not expansion.kept),
        key=lambda expansion: -expansion.score,
    )
    table = table_of("", "expansion", "pmi", "sim", "rank", "score", "reason")
    for expansion in [
        *(expansion for expansion in expansions if expansion.kept),
        *dropped[:_DROPPED_SHOWN],
    ]:
        numbers = (
            expansion.signals.pmi,
            expansion.signals.similarity,
            expansion.signals.pagerank,
            expansion.score,
        )
        table.add_row(
            "kept" if expansion.kept else "dropped",
            plain(f"{expansion.mention} —{_relation(expansion)}→ {expansion.text}"),
            *(f"{number:.2f}" * expansion.HasField("signals") for number in numbers),
            plain(expansion.reason),
            style=None if expansion.kept else "dim",
        )
    out.print(table if expansions else "None.")
    if len(dropped) > _DROPPED_SHOWN:
        out.print(
            f"{len(dropped) - _DROPPED_SHOWN} more were dropped; --json has them all.", style="dim"
        )


def _relation(expansion: Expansion) -> str:
    if expansion.alias:
        return "also called"
    name = Relation.Name(expansion.relation).removeprefix("RELATION_").replace("_", " ").lower()
    return _INCOMING.get(name, name) if expansion.incoming else name


def _show_hits(hits: Sequence[Hit], explain: bool) -> None:
    if not hits:
        out.print("Nothing was found.")
    for rank, hit in enumerate(hits, 1):
        title = (plain(hit.title), "bold")
        place = plain(place_of(hit.place))
        out.print(
            Text.assemble(
                f"{rank:>2}. {hit.score:.3f}  ",
                (plain(name_of(hit)), "cyan"),
                place,
                "  ",
                title,
            )
        )
        out.print(Padding(Text(_snippet(hit.text)), (0, 0, 0, 4), expand=False))
        if hit.copies:
            ids = [copy.document_id for copy in hit.copies]
            more = f" and {len(ids) - _COPIES_SHOWN:,} more" * (len(ids) > _COPIES_SHOWN)
            out.print(plain(f"    Also in {', '.join(ids[:_COPIES_SHOWN])}{more}."), style="dim")
        if explain:
            parts = [
                f"{score.weight:.2f} × {score.normalised:.2f} "
                f"({Channel.Name(score.channel).removeprefix('CHANNEL_').lower()} {score.raw:.2f})"
                for score in hit.channels
            ]
            if hit.HasField("reranking"):
                parts.append(f"{hit.reranking.gain:.2f} (reranker {hit.reranking.relevance:.2f})")
            if hit.HasField("hop"):
                start = hit.hop.from_passage_id or "the query"
                parts.append(f"{hit.hop.gain:.2f} (hop from {start} through {hit.hop.entity})")
            if hit.HasField("exact"):
                parts.append(f"{hit.exact.gain:.2f} (has {', '.join(hit.exact.codes)})")
            out.print(plain(f"    {' + '.join(parts)}"), style="dim")


def _show_candidates(candidates: Sequence[Candidate]) -> None:
    _heading("DELFT's candidates")
    for candidate in candidates[:_CANDIDATES_SHOWN]:
        out.print(Text.assemble(f"{candidate.probability:.3f}  ", (plain(candidate.name), "bold")))
        for edge in [edge for edge in candidate.edges if edge.sentences][:_EDGES_SHOWN]:
            cited = edge.sentences[0]
            line = Text.assemble(
                plain(f"{edge.weight:.2f} from {edge.entity or 'the question'}  "),
                (plain(cited.document_id), "cyan"),
                ("  " + _snippet(cited.text[cited.start : cited.end]), "dim"),
            )
            out.print(Padding(line, (0, 0, 0, 7), expand=False))


def _snippet(text: str) -> str:
    text = " ".join(plain(text).split())
    return text if len(text) <= _SNIPPET else f"{text[:_SNIPPET]}…"


def _quotation(citation: Citation) -> Text:
    """Return the span among its surroundings. The brackets mark it where there is no colour."""
    text, start, end = plain(citation.text), citation.start, citation.end
    before, after = text[:start], text[end:]
    if len(before) > _AROUND_SPAN:
        before = "…" + before[-_AROUND_SPAN:].partition(" ")[2]
    if len(after) > _AROUND_SPAN:
        after = after[:_AROUND_SPAN].rpartition(" ")[0] + "…"
    return Text.assemble(before, (f"«{text[start:end]}»", "bold green"), after)


def _heading(text: str) -> None:
    out.print(f"\n{text}", style="bold underline")
