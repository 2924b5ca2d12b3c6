"""Checks that an index holds these passages under these ids, as these models encode them.

Ids and counts are compared in full. Contents are compared on a sample, by encoding it again.
"""

import numpy as np
from numpy.typing import NDArray

from wikkg.errors import FailedPrecondition
from wikkg_retriever.attach.passages import Passages, Text
from wikkg_retriever.stores.attached.lucene import LuceneIndex, impacts
from wikkg_retriever.stores.attached.plaid import PlaidIndex
from wikkg_runtime.models import DenseEncoder, Floats, SparseEncoder
from wikkg_runtime.models.tokenizer import read_vocabulary

_PROBES, _MEASURED = 8, 20_000
# All three are set by hand. The first is a share of the likeness that compression alone leaves.
_SAME_VECTORS = 0.9
_SAME_WORDS, _SAME_IMPACTS = 0.8, 0.9
_HEAVIEST_TERMS = 60


def doc_numbers(index: LuceneIndex, passages: Passages) -> NDArray[np.int32]:
    """Return each passage's number in the index, or -1 for a blank one, which Pyserini skips."""
    ids = passages.lucene_ids()
    rows = {id: row for row, id in enumerate(ids)}
    numbers = np.full(len(ids), -1, np.int32)
    apart = f"The passage ids of {index.folder} do not line up with the corpus:"
    advice = "Give the corpus that it was built from with --corpus."
    for number, id in index.ids():
        if id not in rows or numbers[rows[id]] >= 0:
            fault = f"{id!r} twice" if id in rows else f"{id!r}, which the corpus lacks"
            raise FailedPrecondition(f"{apart} it has {fault}. {advice}")
        numbers[rows[id]] = number
    absent = np.flatnonzero(numbers < 0).tolist()
    for row, text in zip(absent, passages.texts(absent), strict=True):
        if text.text.strip():
            raise FailedPrecondition(f"{apart} it lacks {ids[row]!r}. {advice}")
    return numbers


def check_words(index: LuceneIndex, passages: Passages, numbers: NDArray[np.int32]) -> None:
    for row, text in _sample(passages, _PROBES).items():
        held = _weights_in(index, list(index.words(text.text))[:_HEAVIEST_TERMS], numbers[row])
        if len(held) and (held > 0).mean() < _SAME_WORDS:
            raise FailedPrecondition(
                f"In {index.folder}, {passages.refs[row].document_id!r} lacks the words that it "
                "has in the corpus. Either the ids do not line up, or the index was not built "
                "with Pyserini's default English analyser."
            )


async def check_impacts(
    index: LuceneIndex,
    passages: Passages,
    numbers: NDArray[np.int32],
    name: str,
    model: SparseEncoder,
) -> None:
    vocabulary, likenesses = read_vocabulary(name), []
    for row, text in _sample(passages, _PROBES).items():
        best = 0.0
        for vector in await model.encode(_forms(text)):
            ours = impacts(vector, vocabulary)
            terms = sorted(ours, key=ours.__getitem__, reverse=True)[:_HEAVIEST_TERMS]
            terms = list(filter(index.is_telling, terms))
            held, weights = _weights_in(index, terms, numbers[row]), [ours[t] for t in terms]
            lengths = np.linalg.norm(held) * np.linalg.norm(weights)
            best = max(best, float(held @ weights / (lengths or 1)))
        likenesses += [best] if terms else []
    # The median, since the index may hold only the beginning of a long passage.
    if likenesses and np.median(likenesses) < _SAME_IMPACTS:
        raise FailedPrecondition(
            f"The weights in {index.folder} are not those that {name} gives its passages. Name "
            "the index's own encoder with --sparse, and check that the ids line up."
        )


def check_is_colbert(name: str, model: DenseEncoder) -> None:
    if not model.late_interaction:
        raise FailedPrecondition(f"PLAID indexes a ColBERT's vectors, and {name} is a bi-encoder.")


async def check_vectors(
    index: PlaidIndex, passages: Passages, name: str, model: DenseEncoder
) -> None:
    check_is_colbert(name, model)
    apart = "The passage ids of the PLAID index do not line up with the corpus:"
    advice = "Give the corpus that it was built from, in the same order, with --corpus."
    if len(index.lengths) != len(passages.refs):
        raise FailedPrecondition(
            f"{apart} it has {len(index.lengths):,} passages, and the corpus "
            f"{len(passages.refs):,}. {advice}"
        )
    for row, text in _suspects(index, passages, model).items():
        forms = await model.encode_passages(_forms(text), index.config["doc_maxlen"])
        if forms[0].shape[1] == index.config["dim"]:
            if any(_is_stored_at(index, vectors, row) for vectors in forms):
                continue
            for other in index.search(forms[0], 3):
                if any(_is_stored_at(index, vectors, other) for vectors in forms):
                    id = passages.refs[row].document_id
                    raise FailedPrecondition(
                        f"{apart} {id!r} is its passage {other}, and the corpus's {row}. {advice}"
                    )
        raise FailedPrecondition(
            f"The vectors in the PLAID index are not those that {name} gives the corpus's "
            f"passages. It was built with {index.config.get('checkpoint')}: name that encoder "
            "with --dense, and the corpus that it encoded with --corpus."
        )


def _is_stored_at(index: PlaidIndex, ours: Floats, row: int) -> bool:
    likeness = (index.vectors([row]) @ ours.T).max(axis=1).mean()
    return bool(likeness >= _SAME_VECTORS * (index.as_stored(ours) * ours).sum(axis=1).mean())


def _suspects(index: PlaidIndex, passages: Passages, model: DenseEncoder) -> dict[int, Text]:
    """Choose some passages from all over, and those whose lengths agree least with the index."""
    measured = _sample(passages, _MEASURED)
    rows = list(measured)
    tokens = np.array([model.count_tokens(" ".join(text)) + 3 for text in measured.values()])
    ratios = np.log(tokens.clip(max=index.config["doc_maxlen"]) / index.lengths[rows])
    odd = np.argsort(-np.abs(ratios - np.median(ratios)))[:_PROBES].tolist() if rows else []
    return _sample(passages, _PROBES) | {rows[index]: measured[rows[index]] for index in odd}


def _sample(passages: Passages, count: int) -> dict[int, Text]:
    rows = np.unique(np.linspace(0, len(passages.refs) - 1, count, dtype=int)).tolist()
    pairs = zip(rows, passages.texts(rows), strict=True)
    return {row: text for row, text in pairs if text.text.strip()}


def _forms(text: Text) -> list[str]:
    """An index's maker may have put the title in front, in BEIR's way or colbert-ai's, or not."""
    return [" ".join(text), " | ".join(text), text.text] if text.title else [text.text]


def _weights_in(index: LuceneIndex, terms: list[str], number: int) -> Floats:
    only = np.array([number], np.int32)
    return np.array([index.scores(index.query({term: 1}), only)[0] for term in terms], np.float32)
