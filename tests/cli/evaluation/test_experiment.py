"""`wikkg eval` from end to end."""

import json
import subprocess

import ir_datasets
import ir_measures
import pytest

from scripts import servers
from tests.backends import obtainable
from wikkg.errors import FailedPrecondition, Unavailable
from wikkg_cli.evaluation.experiment import Experiment, evaluate
from wikkg_cli.evaluation.systems import RIVALS, SYSTEMS

QUESTIONS = """question,answer,document
Where was Eric Blair born?,"Motihari|Motihari, in India",orwell
Who designed the Mini?,Alec Issigonis,mini
"""


@pytest.fixture
def beir(tmp_path):
    (tmp_path / "set/qrels").mkdir(parents=True)
    for file, texts in {
        "corpus": ["red fox", "red hen", "owl"],
        "queries": ["fox", "red", "x"],
    }.items():
        lines = [json.dumps({"_id": f"{file[0]}{n}", "text": text}) for n, text in enumerate(texts)]
        (tmp_path / f"set/{file}.jsonl").write_text("\n".join(lines))
    (tmp_path / "set/qrels/test.tsv").write_text(
        "query-id\tcorpus-id\tscore\nq0\tc0\t1\nq1\tc1\t1\n"
    )
    return tmp_path / "set"


def test_a_beir_folder_is_indexed_and_its_run_file_gives_the_reported_figures(
    wikkg, beir, tmp_path
):
    report = json.loads(wikkg("eval", beir, "--json").stdout)
    assert (report["questions"], report["systems"]["default"]["measures"]["RR@10"]["mean"]) == (
        2,
        0.75,
    )
    run = ir_measures.read_trec_run(str(tmp_path / "wikkg-eval/set/default.trec"))
    qrels = {"q0": {"c0": 1}, "q1": {"c1": 1}}
    assert ir_measures.calc_aggregate([ir_measures.RR], qrels, run) == {ir_measures.RR: 0.75}
    assert json.loads((tmp_path / "wikkg-eval/set/report.json").read_text()) == report


@pytest.mark.slow
def test_one_call_gives_the_ablation(wikkg, mesh, tmp_path):
    (tmp_path / "mine.csv").write_text(QUESTIONS)
    shown = wikkg("eval", "mine.csv", "--ablate", address=mesh.addresses["gateway"]).stdout
    systems = json.loads((tmp_path / "wikkg-eval/mine/report.json").read_text())["systems"]
    assert list(systems) == [
        name for name in SYSTEMS if name not in ("splade", "dense", "tuned", *RIVALS[:3])
    ]
    assert [systems[name]["measures"]["EM"]["mean"] for name in ("hybrid", "default")] == [0.5, 1]
    assert systems["expansion"]["helped"][0]["text"] == "Where was Eric Blair born?"
    assert systems["default"]["measures"]["nDCG@10"]["p"] == pytest.approx(0.5)
    assert all(part in shown for part in ("BLEU", "p95 ms", "expansion against hybrid"))
    assert (tmp_path / "wikkg-eval/mine/report.png").read_bytes().startswith(b"\x89PNG")


def test_a_near_miss_counts_as_wrong_if_it_is_answered(wikkg, mesh, tmp_path):
    (tmp_path / "mine.csv").write_text(
        "question,answer,answerable\n"
        "Who designed the Mini?,Alec Issigonis,\n"
        "Where was George Orwell born?,,no\n"
        "Who designed the Volkswagen Beetle?,[],\n"
        "Who founded Jaguar?,,\n"
    )
    shown = wikkg("eval", "mine.csv", "--json", address=mesh.addresses["gateway"]).stdout
    measures = json.loads(shown)["systems"]["default"]["measures"]
    means = [
        measures[name]["mean"] for name in ("right", "refused", "wrong", "declined", "coverage")
    ]
    assert means == pytest.approx([1, 0, 1 / 3, 1 / 2, 2 / 3])
    assert (tmp_path / "wikkg-eval/mine/coverage.png").read_bytes().startswith(b"\x89PNG")


def test_a_given_run_is_reranked_and_is_the_baseline(wikkg, beir, tmp_path):
    (tmp_path / "topics.tsv").write_text("q0\tfox\nq1\tred\n")
    (tmp_path / "qrels").write_text("q0 0 c0 1\nq1 0 c1 1\n")
    (tmp_path / "run").write_text("q0 Q0 c2 1 2 x\nq0 Q0 c0 2 1 x\nq1 Q0 c2 1 1 x\n")
    wikkg("index", beir)
    report = json.loads(
        wikkg("eval", "topics.tsv", "--qrels", "qrels", "--rerank", "run", "--json").stdout
    )
    means = {
        name: system["measures"]["RR@10"]["mean"] for name, system in report["systems"].items()
    }
    assert (report["baseline"], means) == ("input", {"input": 0.25, "default": 0.5})


def test_an_interrupted_run_resumes_and_a_finished_one_starts_anew(
    client, settings, lexical, beir, tmp_path, monkeypatch
):
    asked, search = [], client.search

    def failing_once(text, **options):
        asked.append(text)
        if asked.count("red") == 1 and text == "red":
            raise Unavailable("gone")
        return search(text, **options)

    monkeypatch.setattr(client, "search", failing_once)
    experiment = Experiment(str(beir), lexical, out=tmp_path / "out")
    with pytest.raises(Unavailable):
        evaluate(client, settings, experiment)
    (log,) = tmp_path.glob("out/unfinished-*/default.jsonl")
    log.write_text(log.read_text() + '{"id": "q1", "sec')
    before = asked.count("fox")
    assert evaluate(client, settings, experiment).systems["default"].measures["RR@10"].mean == 0.75
    assert asked.count("fox") == before
    evaluate(client, settings, experiment)
    assert asked.count("fox") > before


def test_a_collection_of_other_documents_is_refused_and_left_alone(
    client, settings, beir, tmp_path
):
    before = client.get_collection("default")
    with pytest.raises(FailedPrecondition, match="Name a new collection"):
        evaluate(client, settings, Experiment(str(beir), "default", out=tmp_path))
    assert client.get_collection("default") == before


def test_linking_is_measured_without_a_collection(client, settings, name, tmp_path):
    (tmp_path / "q.jsonl").write_text(
        '{"text": "Is Bombay big?", "entities": [{"qid": "Q1156"}, "Q1"]}'
    )
    report = evaluate(client, settings, Experiment(str(tmp_path / "q.jsonl"), name, out=tmp_path))
    assert (report.linking["precision"].mean, report.linking["recall"].mean) == (1, 0.5)


def test_an_ir_datasets_name(client, settings, lexical, tmp_path):
    files = {
        "docs_tsv": "a\tred fox\nb\towl\n",
        "queries_tsv": "1\towl\n2\tx\n",
        "qrels_trec": "1 0 b 1\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    ir_datasets.registry.register(
        "local-test", ir_datasets.create_dataset(**{name: str(tmp_path / name) for name in files})
    )
    report = evaluate(client, settings, Experiment("local-test", lexical, out=tmp_path / "out"))
    assert (report.questions, report.systems["default"].measures["nDCG@10"].mean) == (1, 1)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--split", "dev"], "Choose from test"),
        (["--systems", "magic"], "no system 'magic'"),
        (["--measure", "Best@3"], "ir_measures cannot"),
        (["--baseline", "bm25"], "one of the systems run"),
    ],
)
def test_bad_usage_is_explained(wikkg, beir, flags, message):
    assert message in wikkg("eval", beir, *flags, status=2).stderr.splitlines()[-1]


@pytest.fixture
def spaced(wikkg, tmp_path):
    """The run and the judgements of an evaluation whose ids have spaces."""
    texts = {"my notes.md": "red fox", "a%20b": "red hen", "c\u00a0d": "red owl"}
    lines = [json.dumps({"id": id, "text": text}) for id, text in texts.items()]
    (tmp_path / "a.jsonl").write_text("\n".join(lines))
    (tmp_path / "q.csv").write_text("id,question,document\nq 1,red fox,my notes.md\nq2,hen,a%20b\n")
    wikkg("index", "a.jsonl")
    wikkg("eval", "q.csv", "--out", "first")
    return tmp_path / "first/judgements.qrels", tmp_path / "first/default.trec"


def test_a_run_whose_ids_have_spaces_can_be_scored_and_reranked(wikkg, spaced):
    qrels, run = map(str, spaced)
    files = ir_measures.read_trec_qrels(qrels), ir_measures.read_trec_run(run)
    assert ir_measures.calc_aggregate([ir_measures.RR], *files) == {ir_measures.RR: 1}
    systems = json.loads(wikkg("eval", "q.csv", "--rerank", run, "--json").stdout)["systems"]
    assert [system["measures"]["RR@10"]["mean"] for system in systems.values()] == [1, 1]


@pytest.mark.slow
def test_trec_eval_itself_reads_such_a_run(spaced):
    with obtainable("trec_eval"):
        command = [servers.conda("trec_eval") / "bin/trec_eval", "-m", "recip_rank", *spaced]
    assert subprocess.check_output(command, text=True).split() == ["recip_rank", "all", "1.0000"]
