"""Reads and writes TREC's judgement and run files."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from wikkg.errors import InvalidArgument
from wikkg_gateway.files.streams import text_lines

Qrels = dict[str, dict[str, int]]
Ranking = Mapping[str, Sequence[str]]


def read_qrels(path: Path) -> Qrels:
    """Read `query 0 document grade`, or BEIR's `query document grade` under its header."""
    qrels: Qrels = {}
    for number, cells in _rows(path):
        if not qrels and cells[-1].isalpha():
            continue
        if len(cells) not in (3, 4) or not re.fullmatch(r"-?\d+(\.0)?", cells[-1]):
            raise InvalidArgument(f"{path}, line {number}: Write `query 0 document grade`.")
        qrels.setdefault(cells[0], {})[cells[-2]] = int(float(cells[-1]))
    return qrels


def read_run(path: Path) -> dict[str, list[str]]:
    """Return each query's documents by falling score, as trec_eval orders them."""
    scores: dict[str, dict[str, float]] = {}
    for number, cells in _rows(path):
        try:
            query, _, document, _, score, _ = cells
            scores.setdefault(query, {})[document] = float(score)
        except ValueError:
            raise InvalidArgument(
                f"{path}, line {number}: Write `query Q0 document rank score tag`."
            ) from None
    return {
        query: [id for _, id in sorted(((s, id) for id, s in scored.items()), reverse=True)]
        for query, scored in scores.items()
    }


def write_run(path: Path, ranking: Ranking, tag: str) -> None:
    """Scores count down the ranks, since trec_eval would reorder tied documents."""
    # Tabs, which trec_eval takes as it does spaces, keep an id that has a space in one piece.
    with path.open("w", encoding="utf-8") as file:
        for query, documents in ranking.items():
            for rank, id in enumerate(documents, 1):
                print(query, "Q0", id, rank, len(documents) - rank + 1, tag, sep="\t", file=file)


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    for number, line in text_lines(path, 100_000):
        cells = (line or "?").split("\t")  # between tabs, an id may have spaces
        if len(cells) < 3:
            cells = (line or "?").split()
        yield number, [cell.strip() for cell in cells]
