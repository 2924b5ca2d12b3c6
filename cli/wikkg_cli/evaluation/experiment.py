"""One evaluation from start to finish."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path

from wikkg import Client, SearchOptions
from wikkg.errors import FailedPrecondition, InvalidArgument, NotFound
from wikkg.v1.collection_pb2 import Collection
from wikkg_cli.evaluation import measures, report, runner
from wikkg_cli.evaluation.datasets import Dataset, load_dataset
from wikkg_cli.evaluation.questions import Question
from wikkg_cli.evaluation.runner import Reply
from wikkg_cli.evaluation.systems import (
    INPUT,
    SYSTEMS,
    System,
    channels_lacking,
    choose_baseline,
    choose_systems,
)
from wikkg_cli.evaluation.trec import (
    Ranking,
    one_word,
    read_run,
    with_spaces,
    write_qrels,
    write_run,
)
from wikkg_cli.index.encoding import encode_with_progress
from wikkg_cli.index.folders import summarise
from wikkg_cli.index.run import IndexOptions, Run
from wikkg_cli.terminal import notice
from wikkg_runtime.settings import Settings

_USUAL_MEASURES = ("nDCG@10", "R@5", "R@10", "R@100", "RR@10")
_DOCUMENTS_CHECKED = 100


@dataclass(frozen=True)
class Experiment:
    dataset: str
    collection: str
    split: str = "test"
    qrels: Path | None = None
    systems: Sequence[str] = ()
    ablate: bool = False
    baseline: str | None = None
    measures: Sequence[str] = ()
    top_k: int = 100
    rerank: Path | None = None
    tuning: SearchOptions = field(default_factory=SearchOptions)
    answers: bool = True
    skip: int = 0
    limit: int | None = None
    out: Path | None = None


def evaluate(client: Client, settings: Settings, experiment: Experiment) -> report.Report:
    usual = [name for name in _USUAL_MEASURES if int(name.partition("@")[2]) <= experiment.top_k]
    wanted = measures.parse_measures(experiment.measures or usual or [f"nDCG@{experiment.top_k}"])
    given = read_run(experiment.rerank) if experiment.rerank else None
    dataset = load_dataset(
        experiment.dataset, settings, split=experiment.split, qrels=experiment.qrels
    )
    questions = dataset.questions[experiment.skip :][: experiment.limit]
    dataset = replace(dataset, questions=questions)
    labelled = [question for question in questions if question.entities is not None]
    answering = experiment.answers and any(question.is_asked for question in questions)
    searching = bool(dataset.qrels or answering)
    if not questions or not (searching or labelled):
        raise InvalidArgument(
            "There is nothing to measure. Give the questions answers or documents, or use --qrels."
        )
    collection = _prepare_collection(client, settings, dataset, experiment) if searching else None

    if given:
        stored_id = partial(_stored_id, client, experiment.collection)
        ranked = {
            question.id: given.get(one_word(question.id), given.get(question.id))
            for question in questions
        }
        given = {query: list(map(stored_id, ids)) for query, ids in ranked.items() if ids}

    folder = experiment.out or Path("wikkg-eval", dataset.name)
    state = experiment, questions, given, collection, client.get_graph()
    progress = _progress_folder(folder, repr(state))
    result = report.Report(dataset.name, len(questions))
    if collection:
        named = [*experiment.systems, *(["default", "tuned"] if experiment.tuning else [])]
        lacking = channels_lacking(client, collection) if experiment.ablate else set()
        systems = choose_systems(named, experiment.ablate, lacking, answering)
        result.baseline = choose_baseline(experiment.baseline, [INPUT] * bool(given) + systems)
        replies = (
            {INPUT: [Reply(q.id, documents=given.get(q.id, [])) for q in questions]}
            if given
            else {}
        )
        for name in systems:
            system = (
                SYSTEMS[name]._replace(options=experiment.tuning)
                if name == "tuned"
                else SYSTEMS[name]
            )
            call = partial(_search, client, experiment, system, given)
            replies[name] = runner.run(name, questions, call, progress / f"{name}.jsonl")
            write_run(folder / f"{name}.trec", {r.id: r.documents for r in replies[name]}, name)
        if dataset.qrels:
            write_qrels(folder / "judgements.qrels", dataset.qrels)
        result.systems = report.compare(dataset, replies, wanted, result.baseline)
        if any(system.measures for system in result.systems.values()):
            report.plot(result, folder / "report.png")
        if answering:
            report.plot_coverage(dataset, replies, folder / "coverage.png")
    if labelled:
        links = runner.run(
            "linking", labelled, partial(runner.link, client), progress / "linking.jsonl"
        )
        result.linking = measures.linking_scores(labelled, links)

    (folder / "report.json").write_text(json.dumps(asdict(result), indent=2) + "\n")
    for log in progress.iterdir():
        log.replace(folder / log.name)
    progress.rmdir()
    notice(f"The runs, replies and report are in {folder}.")
    return result


def _progress_folder(folder: Path, state: str) -> Path:
    """Only an unfinished run of the very same experiment is resumed. A finished one is run anew."""
    progress = folder / f"unfinished-{hashlib.sha256(state.encode()).hexdigest()[:12]}"
    if progress.exists():
        notice("Resuming the unfinished run.")
    progress.mkdir(parents=True, exist_ok=True)
    return progress


def _search(
    client: Client,
    experiment: Experiment,
    system: System,
    given: Ranking | None,
    question: Question,
) -> Reply:
    options: SearchOptions = {
        **system.options,
        "collection": experiment.collection,
        "top_k": experiment.top_k,
    }
    if given is not None:
        if question.id not in given:
            return Reply(
                question.id, answer="" if experiment.answers and question.is_asked else None
            )
        options["document_ids"] = given[question.id]
    return runner.search(client, question, options, system.answerer if experiment.answers else None)


def _prepare_collection(
    client: Client, settings: Settings, dataset: Dataset, experiment: Experiment
) -> Collection:
    """Index the data set's corpus, unless the collection holds something else."""
    name, corpus = experiment.collection, dataset.corpus
    if corpus:
        exists = name in {described.name for described in client.list_collections()}
        first = next(client.list_documents(collection=name), None) if exists else None
        unfinished = (
            first
            and first.origin == corpus.origin
            and client.get_collection(name).documents < corpus.count()
        )
        if first is None or unfinished:
            client.create_collection(name)
            run = Run(settings, IndexOptions(name), stored={})
            run.send(client, [corpus])
            encode_with_progress(client, name)
            notice(f"{summarise(run, name)}.")
    collection = client.get_collection(name)

    judged = (dataset.qrels.get(question.id, {}) for question in dataset.questions)
    relevant = [id for grades in judged for id, grade in grades.items() if grade > 0]
    sample = list(dict.fromkeys(relevant[:: max(1, len(relevant) // _DOCUMENTS_CHECKED)]))
    missing = [id for id in sample if not _holds(client, name, id)]
    if missing and len(missing) == len(sample):
        advice = (
            "Name a new collection with -c to index the corpus." if corpus else "Check the ids."
        )
        raise FailedPrecondition(
            f"The collection {name!r} lacks the judged documents, such as {missing[0]!r}. {advice}"
        )
    if missing:
        notice(
            f"The collection lacks {len(missing)} of {len(sample)} judged documents checked, "
            f"such as {missing[0]!r}."
        )
    return collection


def _stored_id(client: Client, collection: str, written: str) -> str:
    """A run spells a space as %20, which an id may also hold itself."""
    spaced = with_spaces(written)
    return written if spaced == written or _holds(client, collection, written) else spaced


def _holds(client: Client, collection: str, id: str) -> bool:
    try:
        client.get_document(id, collection=collection)
    except NotFound:
        return False
    return True
