"""Proposes expansions for linked mentions, scores them, and keeps those that should help."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wikkg.v1.kg_pb2 import (
    RELATION_DIFFERENT_FROM,
    RELATION_HAS_PART,
    RELATION_INSTANCE_OF,
    RELATION_PART_OF,
    RELATION_SUBCLASS_OF,
    Item,
    Neighbour,
)
from wikkg.v1.linker_pb2 import Expansion, Signals
from wikkg_linker import lexicon
from wikkg_linker.scoring import normalised_pmi, score
from wikkg_linker.senses import Linked, are_confusable, entity, gloss
from wikkg_linker.similarity import Similarities
from wikkg_linker.sources import Corpus, Counts, Graph
from wikkg_linker.spans import item_names
from wikkg_linker.weights import DECIMALS
from wikkg_runtime.models import Models
from wikkg_runtime.text import STOPWORDS, name_key, words

_MAX_PER_MENTION = 5
_MIN_SCORE = 0.3
_MAX_CONTRADICTION = 0.5
# Bounds the work for a very long query. Its other mentions are linked, and searched as typed.
_MAX_MENTIONS = 16
_MAX_ALIASES = 20
_RELATED_WEIGHT = 0.2
_PREDICATES = {
    RELATION_INSTANCE_OF: "is a",
    RELATION_SUBCLASS_OF: "is a kind of",
    RELATION_PART_OF: "is part of",
    RELATION_HAS_PART: "includes",
    RELATION_DIFFERENT_FROM: "is",
}


@dataclass
class Proposal:
    """An expansion on its way through the filters. It stands until one gives a reason."""

    linked: Linked
    item: Item
    expansion: Expansion

    def drop(self, reason: str) -> None:
        self.expansion.reason = self.expansion.reason or reason


class Expander:
    def __init__(self, graph: Graph, similarities: Similarities, models: Models) -> None:
        self._graph, self._similarities, self._models = graph, similarities, models

    async def expand(
        self, query: str, mentions: Sequence[Linked], corpus: Corpus, *, paper: bool, nli: bool
    ) -> list[Expansion]:
        distinct = {each.found.span.key: each for each in reversed(mentions) if each.senses}
        linked = sorted(distinct.values(), key=lambda e: (not e.named, e.found.span.first))
        linked = linked[:_MAX_MENTIONS]
        neighbours = await self._graph.neighbours([each.item.id for each in linked])
        proposals = [p for each in linked for p in _propose(each, neighbours, aliases=not paper)]

        counts = await corpus.count([(p.expansion.mention, p.expansion.text) for p in proposals])
        similarity = await self._similarities.of([(query, gloss(p.item)) for p in proposals])
        for proposal in proposals:
            _score(proposal, counts, similarity[query, gloss(proposal.item)])
            if not paper:
                _drop_if_useless(proposal, query, counts)
            if not proposal.expansion.alias and proposal.expansion.score < _MIN_SCORE:
                proposal.drop(f"its score is under {_MIN_SCORE}")

        proposals.sort(
            key=lambda p: (p.linked.found.span.first, not p.expansion.alias, -p.expansion.score)
        )
        for each in linked:
            for proposal in _standing([p for p in proposals if p.linked is each])[
                _MAX_PER_MENTION:
            ]:
                proposal.drop(f"it is not among this mention's best {_MAX_PER_MENTION}")
        if nli:
            await self._drop_contradicted(query, _standing(proposals))
        for proposal in _standing(proposals):
            _keep(proposal, counts, paper)
        return [proposal.expansion for proposal in proposals]

    async def _drop_contradicted(self, query: str, proposals: Sequence[Proposal]) -> None:
        """A question seldom entails a fact about its subject, so only contradiction counts."""
        if not proposals:
            return
        pairs = [(query, _hypothesis(proposal)) for proposal in proposals]
        for proposal, verdict in zip(
            proposals, await (await self._models.nli()).judge(pairs), strict=True
        ):
            proposal.expansion.contradiction = round(verdict.contradiction, DECIMALS)
            if verdict.contradiction > _MAX_CONTRADICTION:
                proposal.drop("the NLI model finds that it contradicts the query")


def _propose(linked: Linked, neighbours: Sequence[Neighbour], aliases: bool) -> Iterator[Proposal]:
    span, seen = linked.found.span, set(linked.found.span.names())
    options = [(linked.item, name, Expansion(alias=True)) for name in item_names(linked.item)]
    options = options[:_MAX_ALIASES] if aliases else []
    options += [
        (each.item, name, Expansion(relation=each.relation, incoming=each.incoming))
        for each in neighbours
        if each.of == linked.item.id
        for name in item_names(each.item)[:1]
    ]
    for item, name, expansion in options:
        # A namesake that is "different from" the chosen sense is shown, as the sense rejected.
        identity = item.id if expansion.relation == RELATION_DIFFERENT_FROM else name_key(name)
        if identity not in seen:
            seen.add(identity)
            expansion.MergeFrom(Expansion(mention=span.text, text=name, entity=entity(item)))
            yield Proposal(linked, item, expansion)


def _score(proposal: Proposal, counts: Counts, similarity: float) -> None:
    expansion = proposal.expansion
    pair = expansion.mention, expansion.text
    pmi = normalised_pmi(
        counts.alone[pair[0]], counts.alone[pair[1]], counts.together[pair], counts.passages
    )
    signals = Signals(pmi=pmi, similarity=max(0.0, similarity), pagerank=proposal.item.pagerank)
    expansion.signals.CopyFrom(signals)
    expansion.score = score(signals)


def _drop_if_useless(proposal: Proposal, query: str, counts: Counts) -> None:
    expansion, chosen = proposal.expansion, proposal.linked.item
    content = set(words(expansion.text)) - STOPWORDS
    if are_confusable(chosen, proposal.item):
        proposal.drop(f"Wikidata marks it as different from the chosen sense, {chosen.id}")
    elif not counts.alone[expansion.text]:
        proposal.drop("the collection never mentions it")
    elif content <= set(words(query)):
        proposal.drop("the query has its words already")
    elif (
        expansion.alias and expansion.text != chosen.label and all(map(lexicon.is_common, content))
    ):
        proposal.drop("as a name it is too everyday to trust")
    elif expansion.alias and counts.alone[expansion.mention] >= counts.alone[expansion.text]:
        proposal.drop("the collection uses the query's own name at least as much")


def _hypothesis(proposal: Proposal) -> str:
    """State the fact that the expansion rests on, which holds only for the chosen sense."""
    expansion = proposal.expansion
    if expansion.alias:
        return f"{expansion.mention} is {expansion.entity.description or 'a name'}."
    ends = [expansion.mention, expansion.text]
    subject, value = reversed(ends) if expansion.incoming else ends
    return f"{subject} {_PREDICATES[expansion.relation]} {value}."


def _keep(proposal: Proposal, counts: Counts, paper: bool) -> None:
    expansion = proposal.expansion
    expansion.kept = True
    if expansion.alias:
        own, other = counts.alone[expansion.mention], counts.alone[expansion.text]
        expansion.weight = proposal.linked.confidence * (other - own) / (other + own)
        expansion.reason = (
            f"the collection has this name in {other} passages, and the query's in {own}"
        )
    else:
        expansion.weight = 1 if paper else _RELATED_WEIGHT * expansion.score
        expansion.reason = f"its score is at least {_MIN_SCORE}"


def _standing(proposals: Sequence[Proposal]) -> list[Proposal]:
    return [proposal for proposal in proposals if not proposal.expansion.reason]
