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
# Of the expansions that the collection has no use for, this many a mention are scored and shown.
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
        defined = [each.span for each in proposed]
        linked = [each for each in _expandable(mentions) if each.found.span not in defined]
        best = await corpus.best_by_words(text.text, need.LIST_LENGTH) if linked else []
        unmatched = [each for each in linked if not need.matches_already(each.found.span, best)]
        proposed += [alias for each in linked for alias in proposals.aliases(each)]
        proposed += await member_proposals(text.text, unmatched, self._graph, corpus)
        is_list = any(each.found.span.is_whole_text for each in unmatched)
        proposed += await self._neighbours(
            linked, _NEIGHBOURS_FOR_A_LIST if is_list else _NEIGHBOURS
        )

        counts = await corpus.count([each.pair for each in proposed])
        open_spans = [each.found.span for each in unmatched]
        for each in proposed:
            each.drop(need.objection(each, counts, settled=each.span not in open_spans))
        proposed = _without_most_dropped(proposals.distinct(proposed))
        await self._score(text.text, proposed, counts)
        for each in proposed:
            if each.kind is Kind.RELATED and each.expansion.score < _MIN_SCORE:
                each.drop(f"its score is under {_MIN_SCORE}")
        proposed.sort(key=lambda p: (p.span.first, p.kind.value, -p.expansion.score))
        for each in await self._survivors(text.text, proposed, nli):
            each.expansion.weight, each.expansion.reason = need.grounds(each, counts)
            each.expansion.substitutes = each.kind is not Kind.RELATED
        return [each.expansion for each in proposed]

    async def by_neighbours(
        self, text: Text, mentions: Sequence[Linked], corpus: Corpus, *, nli: bool
    ) -> list[Expansion]:
        """Expand every mention by its best neighbours, as WikKG-RAG does."""
        proposed = proposals.distinct(await self._neighbours(_expandable(mentions), _NEIGHBOURS))
        await self._score(text.text, proposed, await corpus.count([each.pair for each in proposed]))
        for each in proposed:
            if each.expansion.score < _MIN_SCORE:
                each.drop(f"its score is under {_MIN_SCORE}")
        proposed.sort(key=lambda p: (p.span.first, -p.expansion.score))
        for each in await self._survivors(text.text, proposed, nli):
            each.expansion.weight, each.expansion.reason = 1, f"its score is at least {_MIN_SCORE}"
        return [each.expansion for each in proposed]

    async def _neighbours(self, linked: Sequence[Linked], limit: int) -> list[Proposal]:
        found = await self._graph.neighbours([each.item.id for each in linked], limit)
        return [proposal for each in linked for proposal in proposals.neighbours(each, found)]

    async def _score(self, query: str, proposed: Sequence[Proposal], counts: Counts) -> None:
        cosines = await self._similarities.of([(query, each.gloss) for each in proposed])
        for each in proposed:
            first, second = (counts.alone[name] for name in each.pair)
            signals = Signals(
                pmi=normalised_pmi(first, second, counts.together[each.pair], counts.passages),
                similarity=max(0.0, cosines[query, each.gloss]),
                pagerank=each.item.pagerank if each.item else 0,
            )
            each.expansion.signals.CopyFrom(signals)
            each.expansion.score = score(signals)

    async def _survivors(
        self, query: str, ordered: Sequence[Proposal], nli: bool
    ) -> list[Proposal]:
        """Keep each mention's first few that stand, less those that contradict the query."""
        taken = Counter[Span]()
        for each in ordered:
            taken[each.span] += each.stands
            if taken[each.span] > _MAX_PER_MENTION:
                each.drop(f"it is not among this mention's best {_MAX_PER_MENTION}")
        # A question seldom entails a fact about its subject, so only contradiction counts. A sense
        # that the caller chose, or that the documents or their glossary define, is not in doubt.
        doubted = [
            p
            for p in ordered
            if nli and p.stands and p.linked and not (p.linked.pinned or p.linked.found.is_term)
        ]
        if doubted:
            model = await self._models.nli()
            verdicts = await model.judge([(query, each.hypothesis) for each in doubted])
            for each, verdict in zip(doubted, verdicts, strict=True):
                each.expansion.contradiction = round(verdict.contradiction, DECIMALS)
                if verdict.contradiction > _MAX_CONTRADICTION:
                    each.drop("the NLI model finds that it contradicts the query")
        survivors = [each for each in ordered if each.stands]
        for each in survivors:
            each.expansion.kept = True
        return survivors


def _expandable(mentions: Sequence[Linked]) -> list[Linked]:
    first = {each.found.span.key: each for each in reversed(mentions) if each.senses}
    names_first = sorted(first.values(), key=lambda each: (not each.named, each.found.span.first))
    return names_first[:_MAX_MENTIONS]


def _without_most_dropped(proposed: Sequence[Proposal]) -> list[Proposal]:
    """Scoring is the slow step. A rejected sense is always worth showing."""
    dropped, shown = Counter[Span](), []
    for each in proposed:
        dropped[each.span] += not each.stands
        is_rival = each.expansion.relation == RELATION_DIFFERENT_FROM
        if each.stands or is_rival or dropped[each.span] <= _NEEDLESS_SHOWN:
            shown.append(each)
    return shown
