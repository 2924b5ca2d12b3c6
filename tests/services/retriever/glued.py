"""colbert-ai and Pyserini in one process, with their own defaults, in float32.

The tests take their expected rankings from it, so it shares no code with WikKG. Run as a program,
it indexes a corpus and writes FOLDER/top_tens.json:

    python glued.py CORPUS.jsonl QUERIES.json FOLDER SPLADE
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

COLBERT = "colbert-ir/colbertv2.0"

# Pyserini's searcher fails to import without one. Nothing is sent anywhere.
os.environ.setdefault("OPENAI_API_KEY", "unused")
# colbert-ai builds its extensions with the ninja beside this Python.
os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])


def mend_colbert() -> None:
    """transformers 5 needs a model's constructor to end with post_init."""
    from colbert.modeling import base_colbert, hf_colbert

    def factory(name: str) -> Any:
        made = hf_colbert.class_factory(name)
        construct = made.__init__

        def finished(self: Any, *arguments: object, **options: object) -> None:
            construct(self, *arguments, **options)
            self.post_init()

        made.__init__ = finished
        return made

    base_colbert.class_factory = factory


class Glued:
    def __init__(self, folder: Path, records: Sequence[Mapping[str, str]]) -> None:
        self.folder = folder
        self.ids = [record["_id"] for record in records]
        self.texts = [f"{record.get('title', '')} {record['text']}".strip() for record in records]
        mend_colbert()

    def index(self) -> None:
        from colbert import Indexer
        from colbert.infra import ColBERTConfig, Run, RunConfig

        config = ColBERTConfig(index_path=str(self.folder / "plaid"))
        with Run().context(RunConfig(avoid_fork_if_possible=True)):  # a child would lack the mend
            Indexer(COLBERT, config, verbose=0).index("plaid", self.texts, "force_silent_overwrite")
        contents = ({"contents": text} for text in self.texts)
        self._index_in_lucene("bm25", contents, "JsonCollection", "--storeRaw")

    def index_impacts(self, model: str) -> None:
        from pyserini.encode import SpladeDocumentEncoder

        encoder = SpladeDocumentEncoder(model, device="cpu")
        vectors = ({"contents": "", "vector": encoder.encode([text])[0]} for text in self.texts)
        self._index_in_lucene(
            "splade", vectors, "JsonVectorCollection", "--impact", "--pretokenized"
        )

    def by_colbert(self, query: str, k: int) -> dict[str, float]:
        rows, _, scores = self.colbert.search(query, k=k)
        return {self.ids[row]: score for row, score in zip(rows, scores, strict=True)}

    def by_bm25(self, query: str, k: int) -> dict[str, float]:
        return {hit.docid: hit.score for hit in self.bm25.search(query, k)}

    @cached_property
    def colbert(self) -> Any:
        from colbert import Searcher

        return Searcher("plaid", collection=self.texts, index_root=str(self.folder), verbose=0)

    @cached_property
    def bm25(self) -> Any:
        from pyserini.search.lucene import LuceneSearcher

        return LuceneSearcher(str(self.folder / "bm25"))

    def _index_in_lucene(
        self, name: str, records: Iterable[dict[str, Any]], kind: str, *options: str
    ) -> None:
        (source := self.folder / f"{name}-input").mkdir(exist_ok=True)
        lines = (
            json.dumps({"id": id, **record}) for id, record in zip(self.ids, records, strict=True)
        )
        (source / "records.jsonl").write_text("\n".join(lines))
        command = [sys.executable, "-m", "pyserini.index.lucene", "--collection", kind, *options]
        places = ["--input", str(source), "--index", str(self.folder / name)]
        subprocess.run([*command, *places], check=True, capture_output=True)


def top_tens(corpus: Path, queries: Path, folder: Path, splade: str) -> dict[str, Any]:
    from pyserini.encode import SpladeQueryEncoder
    from pyserini.search.lucene import LuceneImpactSearcher

    glued = Glued(folder, [json.loads(line) for line in corpus.read_text().splitlines()])
    glued.index()
    asked = json.loads(queries.read_text())
    found = {
        "colbert": [glued.by_colbert(query, 10) for query in asked],
        "bm25": [glued.by_bm25(query, 10) for query in asked],
    }
    glued.index_impacts(splade)
    searcher = LuceneImpactSearcher(str(folder / "splade"), SpladeQueryEncoder(splade))
    found["splade"] = [{hit.docid: hit.score for hit in searcher.search(q, 10)} for q in asked]
    return found


if __name__ == "__main__":
    corpus, queries, folder = map(Path, sys.argv[1:4])
    found = top_tens(corpus, queries, folder, sys.argv[4])
    (folder / "top_tens.json").write_text(json.dumps(found))
