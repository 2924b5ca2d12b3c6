"""What the collection itself says about which sense of a name is meant."""

from collections.abc import Sequence

from wikkg.v1.kg_pb2 import Item
from wikkg_linker.mentions import Found
from wikkg_linker.senses import are_confusable
from wikkg_linker.sources import Corpus, Counts
from wikkg_runtime.text import STOPWORDS, name_key, words

_CUES = 6


async def sense_support(mentions: Sequence[Found], corpus: Corpus) -> dict[tuple[str, str], float]:
    """Return, by a mention's words and a QID, how well the collection bears that sense out."""
    senses = [(each, item) for each in mentions if len(each.items) > 1 for item in each.items]
    if not senses:
        return {}
    pairs = [
        (each.span.text, cue) for each, item in senses for cue in [item.label, *_cues(each, item)]
    ]
    counts = await corpus.count(pairs)
    return {(each.span.key, item.id): _support(each, item, counts) for each, item in senses}


def _cues(found: Found, item: Item) -> list[str]:
    """Return words of its description. Those that a confusable sense shares tell nothing."""
    rivals = [other.description for other in found.items if are_confusable(item, other)]
    useless = {*STOPWORDS, *found.span.words, *words(" ".join(rivals))}
    described = words(f"{item.wikipedia_title} {item.description}")
    return [word for word in dict.fromkeys(described) if word not in useless][:_CUES]


def _support(found: Found, item: Item, counts: Counts) -> float:
    """From 0 to 1: the passages with the name have its cues, or the collection has its label."""
    name = found.span.text
    if not counts.alone[name]:
        return float(name_key(item.label) != found.span.key and counts.alone[item.label] > 0)
    # The 1 keeps a single passage from counting as certainty.
    lifts = [
        counts.together[name, cue]
        / (counts.alone[name] + 1)
        * (1 - counts.alone[cue] / (counts.passages + 1))
        for cue in _cues(found, item)
    ]
    return min(1.0, sum(sorted(lifts)[-2:]))
