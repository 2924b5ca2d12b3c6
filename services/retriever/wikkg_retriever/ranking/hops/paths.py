"""Grows a graph of links outwards from the best passages, and finds each passage's best path."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from wikkg.v1.collection_pb2 import Span
from wikkg.v1.retriever_pb2 import CHANNEL_BM25, Hop, RetrieveRequest
from wikkg_retriever.bridges import Bridge, find_bridges
from wikkg_retriever.ranking.candidates import Candidates
from wikkg_retriever.ranking.hops import features
from wikkg_retriever.ranking.hops.features import Link
from wikkg_retriever.ranking.hops.networks import Networks, shipped
from wikkg_retriever.records import EncoderNames
from wikkg_retriever.scoring.terms import phrase
from wikkg_runtime.models import Floats, Models
from wikkg_runtime.text.languages import require_english
from wikkg_runtime.text.names import NameFinder
from wikkg_runtime.text.words import bare_title

QUERY = -1
# In each round, the passages that are among this many best and have not led anywhere yet do so.
_SOURCES_BY_ROUND = (4, 5, 4)
_PLACES_PER_NAME = 6
_MAX_QUERY_BRIDGES = 50
# The names in a variant of this weight count as the query's own.
_SAME_MEANING = 0.7
# A smaller gain explains nothing.
_MIN_GAIN = 0.005


@dataclass(frozen=True)
class Fan:
    """The links that leave one passage, or the query."""

    source: int
    links: Sequence[Link]
    targets: Sequence[int]
    features: Floats


async def prepare(
    request: RetrieveRequest, models: Models, encoders: EncoderNames
) -> Callable[[Candidates], None]:
    require_english(encoders.language, "The stage `hops`")
    return partial(_follow, request)


def _follow(request: RetrieveRequest, candidates: Candidates) -> None:
    synonymous = [variant.text for variant in request.variants if variant.weight >= _SAME_MEANING]
    networks = shipped()
    fans = explore(candidates, [request.query, *synonymous], networks)
    scores, reasons = relax(candidates, fans, networks)
    _leave_sections_in_order(candidates, scores, reasons)
    for position, (source, link) in reasons.items():
        hop = Hop(entity=link.bridge.text, gain=scores[position] - candidates.scores[position])
        if source != QUERY:
            hop.from_passage_id = candidates.refs[source].id
            hop.from_document_id = candidates.refs[source].document_id
        candidates.adjust(position, hop.gain, hop=hop)


def _leave_sections_in_order(
    candidates: Candidates, scores: Floats, reasons: dict[int, tuple[int, Link]]
) -> None:
    """The networks favour an article's opening, which in a manual or a table is nothing special.

    So in a document with headings, pages or rows, what the query's names earn goes to its passages
    in their fused order.
    """
    refs, before = candidates.refs, candidates.scores
    raised = [position for position, (source, _) in reasons.items() if source == QUERY]
    read = candidates.view.passages([refs[position] for position in raised])
    best = {
        refs[position].document_id: reasons[position]
        for position, (_, passage) in sorted(
            zip(raised, read, strict=True), key=lambda p: scores[p[0]]
        )
        if passage.locations
    }
    by_document = defaultdict[str, list[int]](list)
    for position in candidates.ranked(before) if best else ():
        if refs[position].document_id in best and reasons.get(position, (QUERY,))[0] == QUERY:
            by_document[refs[position].document_id].append(position)
    for id, positions in by_document.items():
        scores[positions] = np.sort(scores[positions])[::-1]
        for position in positions:
            reason = reasons.pop(position, best[id])
            if scores[position] > before[position]:
                reasons[position] = reason


def explore(candidates: Candidates, texts: Sequence[str], networks: Networks) -> list[Fan]:
    fans = []
    if links := [link for text in texts for link in _links_from_query(candidates, text)]:
        candidates.add(link.place.ref for link in links)
        fans.append(_fan(candidates, QUERY, links, features.entry_features(candidates, links)))
    asked, tried = features.prefixes(texts[0]), set[int]()
    for count in _SOURCES_BY_ROUND:
        best = candidates.ranked(relax(candidates, fans, networks)[0])[:count]
        leaving = {
            position: _links_from_passage(candidates, position, asked)
            for position in best
            if position not in tried
        }
        tried.update(best)
        candidates.add(link.place.ref for links in leaving.values() for link in links)
        for source, links in leaving.items():
            if links:
                fans.append(
                    _fan(
                        candidates, source, links, features.link_features(candidates, source, links)
                    )
                )
    return fans


def relax(
    candidates: Candidates, fans: Sequence[Fan], networks: Networks
) -> tuple[Floats, dict[int, tuple[int, Link]]]:
    """Return each passage's best score over all paths, and the last link of each such path."""
    scores = candidates.scores.copy()
    reasons: dict[int, tuple[int, Link]] = {}

    def offer(fan: Fan, offered: Floats) -> None:
        for index in np.flatnonzero(offered > candidates.scores[fan.targets] + _MIN_GAIN).tolist():
            if offered[index] > scores[target := fan.targets[index]]:
                scores[target], reasons[target] = offered[index], (fan.source, fan.links[index])

    onward = {}
    for fan in fans:
        if fan.source == QUERY:
            offer(fan, scores[fan.targets] + networks.entry_bonus(fan.features))
        else:
            onward[fan.source] = fan
    while onward:  # Dijkstra: the best remaining source can no longer improve
        fan = onward.pop(max(onward, key=lambda source: scores[source]))
        offer(fan, scores[fan.source] - networks.link_cost(fan.features))
    return scores, reasons


def _fan(candidates: Candidates, source: int, links: Sequence[Link], table: Floats) -> Fan:
    return Fan(source, links, [candidates.positions[link.place.ref] for link in links], table)


def _links_from_query(candidates: Candidates, query: str) -> list[Link]:
    names = NameFinder(query).find(query, [Span(end=len(query))])
    bridges = find_bridges(candidates.view, query, names, any_case=True)[:_MAX_QUERY_BRIDGES]
    return _links(candidates, QUERY, bridges, lambda bridge: features.in_query(bridge, query))


def _links_from_passage(candidates: Candidates, source: int, asked: set[str]) -> list[Link]:
    ((title, passage),) = candidates.view.passages([candidates.refs[source]])
    bridges = find_bridges(candidates.view, passage.text, passage.names, any_case=False)
    subject = bare_title(title)
    if phrase(subject) and all(bridge.phrase != phrase(subject) for bridge in bridges):
        bridges.append(Bridge(subject, phrase(subject)))
    return _links(
        candidates,
        source,
        bridges,
        lambda bridge: features.in_passage(bridge, title, passage, asked),
    )


def _links(
    candidates: Candidates,
    source: int,
    bridges: Sequence[Bridge],
    describe: Callable[[Bridge], Sequence[float]],
) -> list[Link]:
    wanted, own = dict(candidates.query.phrases), None
    if source != QUERY:  # prefer the places that have the words which this passage lacks
        by_phrase = candidates.by_channel[CHANNEL_BM25].by_part[source]
        matched = zip(wanted.items(), by_phrase, strict=True)
        wanted = {words: weight for (words, weight), score in matched if not score}
        own = candidates.refs[source].document_id
    found = candidates.view.mentions(
        [bridge.phrase for bridge in bridges], wanted, _PLACES_PER_NAME
    )
    links = []
    for bridge, mentions in zip(bridges, found, strict=True):
        places = [place for place in mentions.places if place.ref.document_id != own]
        described = describe(bridge) if places else ()
        links += [Link(bridge, mentions, place, described) for place in places]
    return links
