"""The peers. It runs in their environment, and takes pickled calls from speed.py."""

import os
import pickle
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import bm25s
import nncf
import numpy as np
import Stemmer
import transformers
from runtimes import RUNTIMES, at_its_quickest, runner, seconds
from sentence_transformers import CrossEncoder, SentenceTransformer

COLBERT, MINILM = "colbert-ir/colbertv2.0", "sentence-transformers/all-MiniLM-L6-v2"
RERANKER, READER = "cross-encoder/ms-marco-MiniLM-L6-v2", "deepset/roberta-base-squad2"
# A passage is its document's id, and its text after its title.
Passages = Sequence[tuple[str, str]]

EXPORTS = Path(sys.argv[1])
_TUNED_BATCH, _CANDIDATES, _RRF = 4, 100, 60


class Stack:
    def __init__(self, tuned: bool, *models: Any) -> None:
        self._runtimes = [at_its_quickest(model, EXPORTS) for model in models if tuned]
        # Small batches of like length are padded least.
        self._batch = _TUNED_BATCH if tuned else 32

    def runtimes(self) -> str:
        return ", ".join(self._runtimes) or "torch"


class Network:
    """One model on every runtime."""

    def __init__(self, name: str, loader: str) -> None:
        model = getattr(transformers, loader).from_pretrained(name).eval()
        self._runs = {}
        for runtime in RUNTIMES:
            with suppress(RuntimeError, nncf.errors.InternalError):  # OpenVINO cannot take DeBERTa
                self._runs[runtime] = runner(model, runtime, EXPORTS)

    def outputs(self, inputs: dict[str, Any]) -> dict[str, list[Any]]:
        return {runtime: run(inputs) for runtime, run in self._runs.items()}

    def seconds(self, inputs: dict[str, Any]) -> dict[str, float]:
        return {runtime: seconds(run, inputs) for runtime, run in self._runs.items()}


class Translator:
    """CTranslate2, in int8."""

    def __init__(self, name: str) -> None:
        import ctranslate2

        if not (folder := EXPORTS / f"{Path(name).name}-ct2").exists():
            converter = ctranslate2.converters.TransformersConverter(name)
            converter.convert(str(folder), quantization="int8")
        self._model = ctranslate2.Translator(str(folder), intra_threads=os.cpu_count())
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(name)

    def write(self, prompt: str, beams: int) -> str:
        tokens = self._tokenizer.tokenize(prompt, add_special_tokens=True)
        (result,) = self._model.translate_batch([tokens], beam_size=beams, max_decoding_length=48)
        return str(self._tokenizer.convert_tokens_to_string(result.hypotheses[0]))


class Late(Stack):
    """PyLate, with fast-plaid. Like WikKG, it reads the whole of each passage."""

    def __init__(self, tuned: bool) -> None:
        from pylate import models

        self._model = models.ColBERT(COLBERT, document_length=256)
        super().__init__(tuned, self._model[0].auto_model)
        self._folder = tempfile.TemporaryDirectory()

    def index(self, passages: Passages) -> None:
        from pylate import indexes

        self._ids, texts = zip(*passages, strict=True)
        vectors = self._model.encode([*texts], batch_size=self._batch, is_query=False)
        self._index = indexes.PLAID(self._folder.name, "index", override=True)
        self._index.add_documents([*map(str, range(len(texts)))], vectors)

    def search(self, query: str) -> list[str]:
        from pylate import retrieve

        vectors = self._model.encode([query], is_query=True)
        (hits,) = retrieve.ColBERT(self._index).retrieve(vectors, k=30)
        return [*dict.fromkeys(self._ids[int(hit["id"])] for hit in hits)]


class Hybrid(Stack):
    """bm25s and sentence-transformers, fused by rank, then a cross-encoder."""

    def __init__(self, tuned: bool) -> None:
        self._embedder, self._reranker = SentenceTransformer(MINILM), CrossEncoder(RERANKER)
        super().__init__(tuned, self._embedder[0].auto_model, self._reranker.model)
        self._words = {"stopwords": "en", "stemmer": Stemmer.Stemmer("english")}

    def embed(self, texts: Sequence[str]) -> Any:
        return self._embedder.encode([*texts], batch_size=self._batch)

    def index(self, passages: Passages, vectors: Any) -> None:
        (self._ids, self._texts), self._vectors = zip(*passages, strict=True), vectors
        self._bm25 = bm25s.BM25()
        self._bm25.index(bm25s.tokenize([*self._texts], **self._words))

    def search(self, query: str, reranked: int) -> list[str]:
        tokens = bm25s.tokenize(query, show_progress=False, **self._words)
        by_words = self._bm25.retrieve(tokens, k=_CANDIDATES, show_progress=False)[0][0]
        by_vector = np.argsort(-(self._vectors @ self.embed([query])[0]))[:_CANDIDATES]
        fused = Counter[int]()
        for ranking in (by_words, by_vector):
            fused.update({int(row): 1 / (_RRF + rank) for rank, row in enumerate(ranking)})
        rows = [row for row, _ in fused.most_common()]
        best = sorted(rows[:reranked], key=lambda row: len(self._texts[row]))
        pairs = [(query, self._texts[row]) for row in best]
        scores = self._reranker.predict(pairs, batch_size=self._batch)
        rows[:reranked] = [best[place] for place in np.argsort(-scores)]
        return [*dict.fromkeys(self._ids[row] for row in rows)]


class Extractive(Stack):
    """Haystack: BM25, a cross-encoder, and a reader that may find no answer."""

    def __init__(self, tuned: bool, passages: Passages) -> None:
        from haystack import Document, Pipeline
        from haystack.components import rankers, readers
        from haystack.components.retrievers.in_memory import InMemoryBM25Retriever
        from haystack.document_stores.in_memory import InMemoryDocumentStore

        store = InMemoryDocumentStore()
        store.write_documents(
            [Document(str(n), text, meta={"of": id}) for n, (id, text) in enumerate(passages)]
        )
        few = {"top_k": 3, "batch_size": _TUNED_BATCH} if tuned else {}
        ranker = rankers.SentenceTransformersSimilarityRanker(model=RERANKER, **few)
        reader = readers.ExtractiveReader(READER, max_batch_size=1 if tuned else None)
        self._pipeline = pipeline = Pipeline()
        pipeline.add_component("retriever", InMemoryBM25Retriever(store))
        pipeline.add_component("ranker", ranker)
        pipeline.add_component("reader", reader)
        pipeline.connect("retriever.documents", "ranker.documents")
        pipeline.connect("ranker.documents", "reader.documents")
        pipeline.warm_up()
        super().__init__(tuned, ranker._cross_encoder.model, reader.model)

    def ask(self, question: str, ids: Sequence[str]) -> str:
        given: dict[str, Any] = {
            it: {"query": question} for it in ("retriever", "ranker", "reader")
        }
        if ids:
            given["retriever"]["filters"] = {"field": "meta.of", "operator": "in", "value": [*ids]}
        answers = self._pipeline.run(given)["reader"]["answers"]
        return max(answers, key=lambda answer: answer.score).data or "" if answers else ""


def main() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not be taken for a reply
    calls = os.fdopen(0, "rb")
    kind, arguments = pickle.load(calls)
    stack = globals()[kind](*arguments)
    while calls.peek(1):
        method, arguments = pickle.load(calls)
        pickle.dump(getattr(stack, method)(*arguments), replies)
        replies.flush()


if __name__ == "__main__":
    main()
