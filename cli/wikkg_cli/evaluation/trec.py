"""Reads and writes TREC's judgement and run files."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from urllib.parse import quote, unquote

from wikkg.errors import InvalidArgument
from wikkg_formats.streams import text_lines

Qrels = dict[str, dict[str, int]]
Ranking = Mapping[str, Sequence[str]]

_SPELT_SPACE = re.compile(
    "|".join(quote(chr(code)) for code in range(0x3001) if chr(code).isspace())
)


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
    with path.open("w", encoding="utf-8") as file:
        for query, documents in ranking.items():
            for rank, id in enumerate(documents, 1):
                cells = one_word(query), "Q0", one_word(id), rank, len(documents) - rank + 1, tag
                print(*cells, sep="\t", file=file)


def write_qrels(path: Path, qrels: Qrels) -> None:
    with path.open("w", encoding="utf-8") as file:
        for query, grades in qrels.items():
            for id, grade in grades.items():
                print(one_word(query), 0, one_word(id), grade, sep="\t", file=file)


def one_word(id: str) -> str:
    """trec_eval splits a line at any white space, so that is spelt as in a URL."""
    return re.sub(r"\s", lambda space: quote(space[0]), id)


def with_spaces(id: str) -> str:
    return _SPELT_SPACE.sub(lambda spelt: unquote(spelt[0]), id)


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    for number, line in text_lines(path, 100_000):
        cells = (line or "?").split("\t")  # between tabs, an id may have spaces
        if len(cells) < 3:
            cells = (line or "?").split()
        yield number, [cell.strip() for cell in cells]
