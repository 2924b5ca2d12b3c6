"""Raises the passages that have the query's codes exactly. To an encoder, near ones look alike."""

from collections.abc import Sequence

import numpy as np

from wikkg.v1.retriever_pb2 import ExactMatch
from wikkg_retriever.ranking.candidates import Candidates
from wikkg_retriever.scoring.codes import Code
from wikkg_retriever.scoring.terms import phrase
from wikkg_runtime.text.words import fold

# For having all the codes, where fused scores run from 0 to 1. It was chosen on dev data.
_GAIN = 0.3
_DEPTH = 20
# Beside the query's other words, so that the best of the passages with a code are the ones found.
_CODE_WEIGHT = 100.0


def favour_exact(candidates: Candidates, codes: Sequence[Code]) -> None:
    view, held = candidates.view, dict[int, list[str]]()
    spelt = [{phrase(text, view.encoders.analyser) for text in code.spellings} for code in codes]
    wanted = dict.fromkeys(set().union(*spelt), _CODE_WEIGHT)
    candidates.add(view.best_by_phrases({**candidates.query.phrases, **wanted}, _DEPTH))
    holders = np.flatnonzero(view.bm25(wanted, candidates.refs).total).tolist()
    passages = view.passages([candidates.refs[position] for position in holders])
    for position, (title, passage) in zip(holders, passages, strict=True):
        text = fold(f"{title}\n{passage.context}\n{passage.text}")
        if found := [code.typed for code in codes if code.pattern.search(text)]:
            held[position] = found
    for position, found in held.items():
        gain = _GAIN * len(found) / len(codes)
        candidates.adjust(position, gain, exact=ExactMatch(codes=found, gain=gain))
