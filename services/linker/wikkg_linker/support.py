"""What the collection itself says about which sense of a name is meant."""

import math
from collections.abc import Sequence

from wikkg.v1.kg_pb2 import Item
from wikkg_linker.mentions import Found, is_proper
from wikkg_linker.senses import are_confusable
from wikkg_linker.sources import Corpus, Counts
from wikkg_runtime.text.words import STOPWORDS, name_key, words

_CUES = 6
_CONTEXT_WORDS = 8


async def sense_support(mentions: Sequence[Found], corpus: Corpus) -> dict[tuple[str, str], float]:
    """Return, by a mention's words and a QID, how well the collection bears that out: 0 to 1."""
    doubtful = [mention for mention in mentions if len(mention.items) > 1 or not mention.is_name]
    senses = [(mention, item) for mention in doubtful for item in mention.items]
    pairs = [(mention.span.text, cue) for mention, item in senses for cue in _cues(mention, item)]
    pairs += [(item.label, word) for mention, item in senses for word in _context(mention, item)]
    counts = await corpus.count(list(dict.fromkeys(pairs)))
    return {
        (mention.span.key, item.id): max(
            _by_name(mention, item, counts), _by_label(mention, item, counts)
        )
        for mention, item in senses
    }


def _cues(found: Found, item: Item) -> list[str]:
    """Return words of its description. Those that a confusable sense shares tell nothing."""
    rivals = [other.description for other in found.items if are_confusable(item, other)]
    useless = {*STOPWORDS, *found.span.words, *words(" ".join(rivals))}
    described = words(f"{item.wikipedia_title} {item.description}")
    return [word for word in dict.fromkeys(described) if word not in useless][:_CUES]


def _by_name(found: Found, item: Item, counts: Counts) -> float:
    """The passages that have the name speak of this sense."""
    name = found.span.text
    lifts = [
        # Each 1 keeps a single passage from counting as certainty.
        counts.together[name, cue]
        / (counts.alone[name] + 1)
        * (1 - counts.alone[cue] / (counts.passages + 1))
        for cue in _cues(found, item)
    ]
    return min(1.0, sum(sorted(lifts)[-2:]))


def _context(found: Found, item: Item) -> list[str]:
    """Return the query's words around the mention, if the item usually goes by another name."""
    span, label = found.span, name_key(item.label).split()
    if not is_proper(item) or " ".join(label) in span.names():
        return []
    near = span.of.words[max(0, span.first - _CONTEXT_WORDS) : span.stop + _CONTEXT_WORDS]
    return sorted(set(near) - STOPWORDS - {*span.words, *label})


def _by_label(found: Found, item: Item, counts: Counts) -> float:
    """The passages that call it by its usual name have the rest of the query."""
    shared = total = 0.0
    for word in _context(found, item):
        idf = math.log((counts.passages + 1) / (counts.alone[word] + 0.5))
        # A label that is everywhere meets any word by chance.
        by_chance = counts.alone[item.label] * counts.alone[word] / (counts.passages + 1)
        together = counts.together[item.label, word]
        shared, total = (
            shared + idf * max(0, 1 - by_chance / together if together else 0),
            total + idf,
        )
    return shared / total if total else 0
