"""Raises the passages that have the query's codes exactly. To an encoder, near ones look alike."""

from collections.abc import Sequence

import numpy as np

from wikkg.v1.retriever_pb2 import ExactMatch
from wikkg_retriever.ranking.candidates import Candidates
from wikkg_retriever.scoring.terms import phrase
from wikkg_runtime.text.codes import Code
from wikkg_runtime.text.words import fold

# For having all the codes, where fused scores run from 0 to 1. It was chosen on dev data.
_GAIN = 0.15


def favour_exact(candidates: Candidates, query: str, codes: Sequence[Code]) -> None:
    view = candidates.view
    spelt = {phrase(text, view.encoders.analyser) for code in codes for text in code.spellings}
    if not (holders := candidates.holding(sorted(spelt))):
        return
    scores, best = candidates.scores, int(candidates.scores.argmax())
    read = view.passages([candidates.refs[position] for position in (best, *holders)])
    leader, *texts = (fold(f"{title}\n{p.context}\n{p.text}") for title, p in read)
    is_only_codes = len(query.split()) == len(codes)

    gains, held = np.zeros_like(scores), dict[int, list[str]]()
    for code in codes:
        having = [n for n, text in zip(holders, texts, strict=True) if code.pattern.search(text)]
        gains[having] += _GAIN / len(codes)
        # The best passage must not be about the next ticket, or the next release.
        is_misled = is_only_codes or (code.series and code.series.search(leader))
        if having and is_misled and not any(other.pattern.search(leader) for other in codes):
            gains[having] += max(0, scores[best] - scores[having].max())
        for position in having:
            held.setdefault(position, []).append(code.typed)
    for position, found in held.items():
        gain = float(gains[position])
        candidates.adjust(position, gain, exact=ExactMatch(codes=found, gain=gain))
