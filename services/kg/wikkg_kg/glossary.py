"""A collection's own terms, as a small graph that stands in front of Wikidata's."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from hashlib import blake2b

from wikkg.errors import InvalidArgument
from wikkg.v1.kg_pb2 import GetGlossaryResponse, Item, Neighbour, Term
from wikkg_kg.store import GraphStore, key_of, neighbours_of
from wikkg_runtime.text.words import name_key

_IN_MEMORY = 32


class Glossary:
    def __init__(self, terms: Sequence[Term]) -> None:
        self._items: dict[int, Item] = {}
        self._bearers: dict[str, list[Item]] = defaultdict(list)
        self._sources: dict[tuple[int, int], list[int]] = defaultdict(list)
        made = [self._add(term) for term in terms]
        for term, item in zip(terms, made, strict=True):
            for tie in term.relations:
                target = (self.lookup(tie.target) or [self._add(Term(name=tie.target))])[0]
                item.edges.add(relation=tie.relation, target=target.id)
                self._sources[key_of(target.id), tie.relation].append(key_of(item.id))

    def __bool__(self) -> bool:
        return bool(self._items)

    def lookup(self, name: str) -> list[Item]:
        """A term of that very name comes before those that have it as an alias."""
        key = name_key(name)
        return sorted(self._bearers.get(key, ()), key=lambda item: name_key(item.label) != key)

    def neighbours(self, ids: Sequence[str], limit: int, outgoing_only: bool) -> list[Neighbour]:
        sources = {} if outgoing_only else self._sources
        return neighbours_of(ids, sources, self._read, limit)

    def _read(self, keys: Sequence[int]) -> dict[int, Item]:
        return {key: self._items[key] for key in keys if key in self._items}

    def _add(self, term: Term) -> Item:
        if not (name := name_key(term.name)):
            raise InvalidArgument(f"The term {term.name!r} has no letter or digit. Rename it.")
        # From the name, so that a sense that a caller has chosen outlives an edit of the glossary.
        key = int.from_bytes(blake2b(name.encode(), digest_size=6).digest()) + 1
        if key in self._items:
            raise InvalidArgument(f"Two terms are called {term.name!r}. Merge them, or rename one.")
        item = self._items[key] = Item(
            id=f"G{key}", label=term.name, description=term.description, aliases=term.aliases
        )
        for name_form in {name, *map(name_key, term.aliases)} - {""}:
            self._bearers[name_form].append(item)
        return item


class Glossaries:
    """Another replica may change a glossary, so its digest is read at every use."""

    def __init__(self, store: GraphStore) -> None:
        self._store = store
        self._built = lru_cache(_IN_MEMORY)(lambda name, _: Glossary(self.read(name).terms))

    def of(self, collection: str) -> Glossary:
        digest = collection and self._store.glossary_digest(collection)
        return self._built(collection, digest) if digest else Glossary([])

    def read(self, collection: str) -> GetGlossaryResponse:
        return GetGlossaryResponse.FromString(self._store.glossary(collection))

    def put(self, collection: str, terms: Sequence[Term]) -> None:
        Glossary(terms)  # refuses one that could not be used
        message = GetGlossaryResponse(terms=terms).SerializeToString()
        self._store.put_glossary(collection, message, blake2b(message, digest_size=16).hexdigest())
        self._built.cache_clear()
