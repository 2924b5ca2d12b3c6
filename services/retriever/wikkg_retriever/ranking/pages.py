"""Puts first, within each document, the page that a query names."""

import re
from collections import defaultdict

from wikkg.v1.retriever_pb2 import ExactMatch
from wikkg_retriever.ranking.candidates import Candidates
from wikkg_retriever.scoring.terms import page_term

_CARDINALS = "one two three four five six seven eight nine ten".split()  # noqa: SIM905
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()  # noqa: SIM905
_NUMBERS = {word: n for words in (_CARDINALS, _ORDINALS) for n, word in enumerate(words, 1)}
_NUMBERS |= dict.fromkeys(["cover", "front", "title"], 1)
_PAGE = re.compile(
    rf"""(?<![\w'"])(?:(?:page|slide|p\.)[ ]?(\d{{1,4}}|{"|".join(_CARDINALS)})
    |({"|".join(_ORDINALS)}|cover|front|title|\d{{1,3}}(?=st|nd|rd|th))
     (?:st|nd|rd|th)?[ ](?:page|slide)
    |on[ ]the[ ](cover))\b""",
    re.IGNORECASE | re.VERBOSE,
)
_MOST_PAGES = 3
_AHEAD = 0.01


def pages_in(query: str) -> dict[int, str]:
    """Return, by their numbers, the words that name pages."""
    words = {found[found.lastindex or 0].lower(): found[0] for found in _PAGE.finditer(query)}
    pages = {_NUMBERS.get(word) or int(word): said for word, said in words.items()}
    return pages if len(pages) <= _MOST_PAGES else {}


def favour_pages(candidates: Candidates, pages: dict[int, str]) -> None:
    """A number may mean the page's place in the file, or what is printed on it. Both rise.

    Documents keep their order, since one without pages may be the one that was meant.
    """
    holders = candidates.holding((page_term(number),) for number in pages)
    view, refs, scores = candidates.view, candidates.refs, candidates.scores.copy()
    by_page = defaultdict[tuple[str, int, int], list[int]](list)
    for position, (_, passage) in zip(
        holders, view.passages([refs[n] for n in holders]), strict=True
    ):
        named = (
            (p.page, n) for p in passage.locations for n in (p.page, p.printed_page) if n in pages
        )
        by_page[refs[position].document_id, *next(named)].append(position)
    best = dict[str, float]()
    for ref, score in zip(refs, scores.tolist(), strict=True):
        best[ref.document_id] = max(score, best.get(ref.document_id, 0))
    for (id, _, number), positions in by_page.items():
        gain = float(best[id] - scores[positions].max()) + _AHEAD
        for position in positions:
            before = candidates.explanations[position].exact.gain
            candidates.adjust(
                position, gain, exact=ExactMatch(codes=[pages[number]], gain=before + gain)
            )
