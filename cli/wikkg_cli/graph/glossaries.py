"""Reads a glossary from tables with the columns name, aliases, description and relations."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from wikkg import Client
from wikkg.errors import InvalidArgument
from wikkg.v1.kg_pb2 import Relation, Term, TermRelation
from wikkg_cli.terminal import counted, notice, out
from wikkg_formats.streams import read_text
from wikkg_formats.tables import field_name, find_table, table_records
from wikkg_runtime.text.words import name_key

_NAME, _ALIASES = ("name", "term"), ("aliases", "alias", "synonyms")
_DESCRIPTION, _RELATIONS = ("description", "definition"), ("relations", "relation")
_KINDS = {name.removeprefix("RELATION_").lower(): kind for name, kind in Relation.items() if kind}


def import_glossary(client: Client, paths: Sequence[Path], collection: str) -> None:
    """Store all of it or nothing, since it replaces the glossary that there was."""
    terms: dict[str, Term] = {}
    for path in paths:
        for line, term in read_terms(path):
            if terms.setdefault(name_key(term.name), term) != term:
                raise InvalidArgument(
                    f"{path}, line {line}: An earlier row has the name {term.name!r}. Merge them."
                )
    if not terms:
        raise InvalidArgument(f"{paths[0]} has no terms. The glossary stays as it was.")
    before = client.get_glossary(collection=collection)
    client.put_glossary(terms.values(), collection=collection)
    replaced = f", in place of {len(before):,}" if before else ""
    out.print(f"The glossary of {collection!r} has {counted(len(terms), 'term')}{replaced}.")


def read_terms(path: Path) -> Iterator[tuple[int, Term]]:
    if not (table := find_table(read_text(path), _NAME)):
        raise InvalidArgument(f'{path} has no column "name". Add a header row.')
    unread: set[str] = set()
    for line, cells in table_records(table):
        try:
            if isinstance(cells, InvalidArgument):
                raise cells
            unread |= cells.keys() - {*_NAME, *_ALIASES, *_DESCRIPTION, *_RELATIONS}
            yield line, _term(cells)
        except InvalidArgument as error:
            raise InvalidArgument(f"{path}, line {line}: {error}") from None
    if unread:
        notice(f"{path}: these columns were left out: {', '.join(sorted(unread))}.")


def _term(cells: dict[str, str]) -> Term:
    name, aliases, description, relations = (
        next((cells[name].strip() for name in names if name in cells), "")
        for names in (_NAME, _ALIASES, _DESCRIPTION, _RELATIONS)
    )
    if not name_key(name):
        raise InvalidArgument("It has no name. Give it one, or remove it.")
    return Term(
        name=name,
        aliases=_listed(aliases, "," if not re.search(r"[|;\n]", aliases) else r"[|;\n]"),
        description=description,
        relations=map(_relation, _listed(relations, r"[|;\n]|,(?=[^,]*[:=])")),
    )


def _listed(cell: str, separator: str) -> list[str]:
    return list(filter(None, map(str.strip, re.split(separator, cell))))


def _relation(text: str) -> TermRelation:
    kind, _, target = text.replace("=", ":", 1).partition(":")
    if field_name(kind) not in _KINDS or not target.strip():
        kinds = ", ".join(_KINDS).replace("_", " ")
        raise InvalidArgument(
            f'Cannot read the relation {text!r}. Write "part of: NAME", with any of {kinds}.'
        )
    return TermRelation(relation=_KINDS[field_name(kind)], target=target.strip())
