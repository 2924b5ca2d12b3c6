"""The steps of expansion, in order: propose, score, keep the best few, and check them by NLI."""

from collections import Counter
from collections.abc import Sequence

from wikkg.v1.kg_pb2 import RELATION_DIFFERENT_FROM
from wikkg.v1.linker_pb2 import Expansion, Signals
from wikkg_linker.expansion import need, proposals
from wikkg_linker.expansion.acronyms import acronym_proposals
from wikkg_linker.expansion.members import member_proposals
from wikkg_linker.expansion.proposals import Kind, Proposal
from wikkg_linker.expansion.scoring import normalised_pmi, score
from wikkg_linker.senses import Linked
from wikkg_linker.similarity import Similarities
from wikkg_linker.sources import Corpus, Counts, Graph
from wikkg_linker.spans import Span, Text
from wikkg_linker.weights import DECIMALS
from wikkg_runtime.models import Models

_MAX_PER_MENTION = 5
_MIN_SCORE = 0.3
_MAX_CONTRADICTION = 0.9
# Bounds the work for a very long query. Its other mentions are linked, and searched as typed.
_MAX_MENTIONS = 16
_NEIGHBOURS, _NEIGHBOURS_FOR_A_LIST = 8, 200
# Of the expansions that the collection has no use for, this many a mention are shown.
_NEEDLESS_SHOWN = 3


class Expander:
    def __init__(self, graph: Graph, similarities: Similarities, models: Models) -> None:
        self._graph, self._similarities, self._models = graph, similarities, models

    async def by_need(
        self, text: Text, mentions: Sequence[Linked], corpus: Corpus, *, nli: bool
    ) -> list[Expansion]:
        """Expand only where the collection says things in other words than the query."""
        proposed = await acronym_proposals(text, corpus)
        # What the documents define outranks what Wikidata has under the same letters.
        defined = [proposal.span for proposal in proposed]
        linked = [mention for mention in _expandable(mentions) if mention.found.span not in defined]
        best = await corpus.best_by_words(text.text, need.LIST_LENGTH) if linked else []
        unmatched = [mention for mention in linked if not need.matches_already(mention, best)]
        proposed += [alias for mention in linked for alias in proposals.aliases(mention)]
        proposed += await member_proposals(text.text, unmatched, self._graph, corpus)
        is_list = any(mention.found.span.is_whole_text for mention in unmatched)
        proposed += await self._neighbours(
            linked, _NEIGHBOURS_FOR_A_LIST if is_list else _NEIGHBOURS
        )

        counts = await corpus.count([proposal.pair for proposal in proposed])
        open_spans = [mention.found.span for mention in unmatched]
        for proposal in proposed:
            proposal.drop(need.objection(proposal, counts, settled=proposal.span not in open_spans))
        proposed = _without_most_dropped(proposals.distinct(proposed))
        await self._score(text.text, [it for it in proposed if it.stands], counts)
        for proposal in proposed:
            if proposal.kind is Kind.RELATED and proposal.expansion.score < _MIN_SCORE:
                proposal.drop(f"its score is under {_MIN_SCORE}")
        proposed.sort(key=lambda p: (p.span.first, p.kind.value, -p.expansion.score))
        for proposal in await self._survivors(text.text, proposed, nli):
            proposal.expansion.weight, proposal.expansion.reason = need.grounds(proposal, counts)
            proposal.expansion.substitutes = proposal.kind is not Kind.RELATED
        return [proposal.expansion for proposal in proposed]

    async def by_neighbours(
        self, text: Text, mentions: Sequence[Linked], corpus: Corpus, *, nli: bool
    ) -> list[Expansion]:
        """Expand every mention by its best neighbours, as WikKG-RAG does."""
        proposed = proposals.distinct(await self._neighbours(_expandable(mentions), _NEIGHBOURS))
        await self._score(
            text.text, proposed, await corpus.count([proposal.pair for proposal in proposed])
        )
        for proposal in proposed:
            if proposal.expansion.score < _MIN_SCORE:
                proposal.drop(f"its score is under {_MIN_SCORE}")
        proposed.sort(key=lambda p: (p.span.first, -p.expansion.score))
        for proposal in await self._survivors(text.text, proposed, nli):
            proposal.expansion.weight, proposal.expansion.reason = (
                1,
                f"its score is at least {_MIN_SCORE}",
            )
        return [proposal.expansion for proposal in proposed]

    async def _neighbours(self, linked: Sequence[Linked], limit: int) -> list[Proposal]:
        found = await self._graph.neighbours([mention.item.id for mention in linked], limit)
        return [proposal for mention in linked for proposal in proposals.neighbours(mention, found)]

    async def _score(self, query: str, proposed: Sequence[Proposal], counts: Counts) -> None:
        cosines = await self._similarities.of([(query, proposal.gloss) for proposal in proposed])
        for proposal in proposed:
            first, second = (counts.alone[name] for name in proposal.pair)
            signals = Signals(
                pmi=normalised_pmi(first, second, counts.together[proposal.pair], counts.passages),
                similarity=max(0.0, cosines[query, proposal.gloss]),
                pagerank=proposal.item.pagerank if proposal.item else 0,
            )
            proposal.expansion.signals.CopyFrom(signals)
            proposal.expansion.score = score(signals)

    async def _survivors(
        self, query: str, ordered: Sequence[Proposal], nli: bool
    ) -> list[Proposal]:
        """Keep each mention's first few that stand, less those that contradict the query."""
        taken = Counter[Span]()
        for proposal in ordered:
            taken[proposal.span] += proposal.stands
            if taken[proposal.span] > _MAX_PER_MENTION:
                proposal.drop(f"it is not among this mention's best {_MAX_PER_MENTION}")
        # A question seldom entails a fact about its subject, so only contradiction counts. A sense
        # that the caller chose, or that the documents or their glossary define, is not in doubt.
        doubted = [
            p
            for p in ordered
            if nli and p.stands and p.linked and not (p.linked.pinned or p.linked.found.is_term)
        ]
        if doubted:
            model = await self._models.nli()
            verdicts = await model.judge([(query, proposal.hypothesis) for proposal in doubted])
            for proposal, verdict in zip(doubted, verdicts, strict=True):
                proposal.expansion.contradiction = round(verdict.contradiction, DECIMALS)
                if verdict.contradiction > _MAX_CONTRADICTION:
                    proposal.drop("the NLI model finds that it contradicts the query")
        survivors = [proposal for proposal in ordered if proposal.stands]
        for proposal in survivors:
            proposal.expansion.kept = True
        return survivors


def _expandable(mentions: Sequence[Linked]) -> list[Linked]:
    first = {mention.found.span.key: mention for mention in reversed(mentions) if mention.senses}
    names_first = sorted(
        first.values(), key=lambda mention: (not mention.named, mention.found.span.first)
    )
    return names_first[:_MAX_MENTIONS]


def _without_most_dropped(proposed: Sequence[Proposal]) -> list[Proposal]:
    """A rejected sense is always worth showing."""
    dropped, shown = Counter[Span](), []
    for proposal in proposed:
        dropped[proposal.span] += not proposal.stands
        is_rival = proposal.expansion.relation == RELATION_DIFFERENT_FROM
        if proposal.stands or is_rival or dropped[proposal.span] <= _NEEDLESS_SHOWN:
            shown.append(proposal)
    return shown
