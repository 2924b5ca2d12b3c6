"""Keeps a dump's items that have an English Wikipedia article, and the classes above them."""

from wikkg.v1.kg_pb2 import RELATION_INSTANCE_OF, RELATION_SUBCLASS_OF, Item
from wikkg_kg.store import key_of


class Notable:
    """A class may come before its members, so those without an article take a second pass."""

    def __init__(self) -> None:
        self._classes: set[int] = set()
        self._superclasses: dict[int, tuple[int, ...]] = {}

    def has_article(self, item: Item) -> bool:
        """Take note of an item in the first pass."""
        if item.wikipedia_title:
            self._classes.update(_targets(item, RELATION_INSTANCE_OF, RELATION_SUBCLASS_OF))
        elif above := _targets(item, RELATION_SUBCLASS_OF):
            self._superclasses[key_of(item.id)] = above
        return bool(item.wikipedia_title)

    def end_first_pass(self) -> None:
        level = set(self._classes)
        while level := {key for member in level for key in self._superclasses.pop(member, ())}:
            self._classes |= level
        self._superclasses.clear()

    def is_other_class(self, item: Item) -> bool:
        return not item.wikipedia_title and key_of(item.id) in self._classes


def _targets(item: Item, *relations: int) -> tuple[int, ...]:
    return tuple(key_of(edge.target) for edge in item.edges if edge.relation in relations)
