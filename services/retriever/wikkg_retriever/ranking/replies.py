"""Makes a reply of the ranked candidates: each document's best passage, and the best passages."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from wikkg.v1.retriever_pb2 import CHANNEL_COLBERT, Hit, RetrieveRequest, RetrieveResponse
from wikkg_formats.structure.rows import values_in
from wikkg_retriever.ranking.candidates import DEPTH, Candidates
from wikkg_retriever.ranking.duplicates import Duplicates
from wikkg_retriever.ranking.pages import pages_in
from wikkg_runtime.text.words import bare_title

# How much deeper to look if copies have crowded out the other documents.
_DEEPER, _DEEPEST = 10, 2000
_LEAST_READ = 10


def depth_of(request: RetrieveRequest) -> int:
    return request.tuning.depth or DEPTH


def respond(candidates: Candidates, request: RetrieveRequest) -> RetrieveResponse:
    if (depth := max(request.top_k, depth_of(request))) > depth_of(request):
        candidates.add(candidates.gather(depth))
    ranking = _Ranking(candidates, request)
    hits = ranking.hits()
    if len(hits) < request.top_k and sum(len(hit.copies) for hit in hits) > depth // 2:
        candidates.add(candidates.gather(min(_DEEPEST, _DEEPER * depth)))
        ranking = _Ranking(candidates, request)
        hits = ranking.hits()
    colbert = candidates.by_channel.get(CHANNEL_COLBERT)
    return RetrieveResponse(
        hits=hits,
        passages=ranking.passages(hits),
        candidates=len(candidates.refs),
        query_vectors=colbert.by_part.shape[1] if colbert else 0,
        names=_names(candidates, hits) if request.with_names else [],
    )


class _Ranking:
    def __init__(self, candidates: Candidates, request: RetrieveRequest) -> None:
        self._candidates, self._request = candidates, request
        self._ranked = list(filter(candidates.matches, candidates.ranked(candidates.scores)))
        self._analyser = candidates.view.encoders.analyser
        self._asked = self._analyser.content_stems(request.query)
        self._read: dict[int, Hit] = {}

    def hits(self) -> list[Hit]:
        best: dict[str, int] = {}
        for position in self._ranked:
            best.setdefault(self._candidates.refs[position].document_id, position)
        count = self._request.top_k
        return self._distinct(self._hits(list(best.values()), count), count, lossless=False)

    def passages(self, hits: Sequence[Hit]) -> list[Hit]:
        """An answer is drawn from these, so none is left out that has a word of its own."""
        ids = {hit.document_id for hit in hits}
        ids |= {copy.document_id for hit in hits for copy in hit.copies}
        refs = self._candidates.refs
        positions = [position for position in self._ranked if refs[position].document_id in ids]
        count = self._request.top_passages
        return self._distinct(self._telling(self._hits(positions, count)), count, lossless=True)

    def _telling(self, passages: Iterable[Hit]) -> Iterator[Hit]:
        """A table's rows share its header and so score alike, and would crowd out all else.

        A further row stays if its own values have a new word of the query, or have as much of the
        query as an earlier row's and at least half of it.
        """
        matched = defaultdict[tuple[str, int], list[set[str]]](list)
        for hit in passages:
            if hit.HasField("table"):
                own = self._analyser.content_stems(values_in(hit.text)) & self._asked
                before = matched[hit.document_id, hit.table]
                is_equal = 2 * len(own) >= len(self._asked) and not any(own < b for b in before)
                if before and not (own.difference(*before) or is_equal):
                    continue
                before.append(own)
            yield hit

    def _distinct(self, hits: Iterable[Hit], count: int, *, lossless: bool) -> list[Hit]:
        request, kept = self._request, list[Hit]()
        duplicates = Duplicates(request.query, self._analyser, lossless=lossless)
        for hit in hits:
            if request.collapse and (original := duplicates.original_of(hit)):
                original.copies.add(
                    document_id=hit.document_id, passage_id=hit.passage_id, score=hit.score
                )
            elif len(kept) < count:
                kept.append(hit)
            else:
                break
        return kept

    def _hits(self, positions: Sequence[int], count: int) -> Iterator[Hit]:
        """Read them only as they are needed."""
        candidates, step = self._candidates, max(_LEAST_READ, count + 1)
        for first in range(0, len(positions) if count else 0, step):
            some = positions[first : first + step]
            new = [position for position in some if position not in self._read]
            found = candidates.view.hits([candidates.refs[n] for n in new]) if new else []
            self._read |= zip(new, found, strict=True)
            for position in some:
                hit = Hit(score=candidates.scores[position])
                hit.MergeFrom(self._read[position])
                hit.channels.extend(candidates.fused.explain(position))
                hit.MergeFrom(candidates.explanations[position])
                if hit.locations:
                    hit.place.CopyFrom(hit.locations[self._best_location(hit)])
                yield hit

    def _best_location(self, hit: Hit) -> int:
        """Return the page that is named, else the one with most of the query's words."""
        if len(hit.locations) == 1:
            return 0
        named = pages_in(self._request.query).keys()
        asked, starts = self._asked, [location.start for location in hit.locations]
        stretches = [hit.text[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True)]
        merits = [(len(asked & self._analyser.content_stems(s)), len(s)) for s in stretches]
        is_named = [bool(named & {place.page, place.printed_page}) for place in hit.locations]
        return max(range(len(merits)), key=lambda index: (is_named[index], merits[index]))


def _names(candidates: Candidates, hits: Sequence[Hit]) -> list[str]:
    refs, names = {ref.id: ref for ref in candidates.refs}, []
    for title, passage in candidates.view.passages([refs[hit.passage_id] for hit in hits]):
        names += [bare_title(title), *(name.text for name in passage.names)]
    return list(dict.fromkeys(filter(None, names)))
