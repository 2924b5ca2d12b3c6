"""Loads a data set: its questions, their judgements, and its corpus if it has one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from wikkg import document
from wikkg.errors import FailedPrecondition, InvalidArgument, NotFound
from wikkg_cli.evaluation.questions import Question, read_questions
from wikkg_cli.evaluation.trec import Qrels, read_qrels
from wikkg_cli.index.sources import Entry, Records, Source
from wikkg_runtime.settings import Settings


@dataclass(frozen=True)
class Dataset:
    name: str
    questions: list[Question]
    qrels: Qrels
    corpus: Source | None = None


def load_dataset(
    name: str, settings: Settings, *, split: str = "test", qrels: Path | None = None
) -> Dataset:
    """Read a BEIR folder, a file of questions, or a data set that ir_datasets knows."""
    path = Path(name)
    if path.is_dir():
        dataset = _beir(path, settings, split, judged=qrels is None)
    elif path.exists():
        questions = read_questions(path)
        own = {
            question.id: dict.fromkeys(question.documents, 1)
            for question in questions
            if question.documents
        }
        dataset = Dataset(path.name.partition(".")[0], questions, own)
    else:
        dataset = _ir_dataset(name)
    if qrels:
        dataset = replace(dataset, qrels=read_qrels(qrels))
    if qrels or dataset.corpus:  # such sets list the questions of every split together
        dataset = replace(
            dataset, questions=[q for q in dataset.questions if q.id in dataset.qrels]
        )
        if not dataset.questions:
            raise InvalidArgument(f"No question of {name} is judged. Check that the ids match.")
    return dataset


def _beir(folder: Path, settings: Settings, split: str, judged: bool) -> Dataset:
    queries, corpus = (next(folder.glob(f"{name}.jsonl*"), None) for name in ("queries", "corpus"))
    splits = sorted(path.stem for path in folder.glob("qrels/*.tsv"))
    if not queries or (judged and not splits):
        raise InvalidArgument(f"{folder} is not a BEIR folder, with queries.jsonl and qrels/.")
    if judged and split not in splits:
        raise InvalidArgument(f"{folder} has no split {split!r}. Choose from {', '.join(splits)}.")
    qrels = read_qrels(folder / f"qrels/{split}.tsv") if judged else {}
    questions = [
        question for question in read_questions(queries) if question.id in qrels or not judged
    ]
    return Dataset(
        folder.resolve().name, questions, qrels, Records(corpus, settings) if corpus else None
    )


def _ir_dataset(name: str) -> Dataset:
    try:
        import ir_datasets
    except ImportError:
        raise NotFound(
            f"There is no file or folder {name}. If that is an ir_datasets name, install the "
            "`datasets` extra."
        ) from None
    try:
        loaded = ir_datasets.load(name)
    except KeyError:
        raise NotFound(f"{name} is no file, folder or ir_datasets name. Check it.") from None
    if not (loaded.has_queries() and loaded.has_qrels()):
        raise InvalidArgument(f"{name} has no judged queries. Name a split, as in {name}/test.")
    try:
        questions = [
            Question(query.query_id, query.default_text(), tuple(getattr(query, "answers", ())))
            for query in loaded.queries_iter()
        ]
        qrels: Qrels = {}
        for qrel in loaded.qrels_iter():
            qrels.setdefault(qrel.query_id, {})[qrel.doc_id] = qrel.relevance
    except (OSError, RuntimeError) as error:
        cause = type(error).__name__
        raise FailedPrecondition(
            f"ir_datasets could not fetch {name} ({cause}). Try again."
        ) from None
    corpus = _IrCorpus(f"ir_datasets:{ir_datasets.docs_parent_id(name)}", loaded)
    return Dataset(name.replace("/", "-"), questions, qrels, corpus)


@dataclass(frozen=True)
class _IrCorpus:
    origin: str
    dataset: Any

    def count(self) -> int:
        return self.dataset.docs_count() or 0

    def entries(self) -> Iterator[Entry]:
        for record in self.dataset.docs_iter():
            title, text = getattr(record, "title", ""), getattr(record, "text", None)
            made = document(
                record.doc_id, text or record.default_text(), title=title, origin=self.origin
            )
            yield Entry(f"{self.origin}, {record.doc_id}", made.id, made)
