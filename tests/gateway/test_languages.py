"""Collections that are not in English, through the gateway and the command line."""

import json

import pytest

from tests.backends import on_opensearch
from tests.support import COLBERT, ids, ranking
from wikkg import document
from wikkg.errors import FailedPrecondition
from wikkg.v1.kg_pb2 import Term
from wikkg_cli.launch.connection import connect
from wikkg_runtime.models import Models
from wikkg_runtime.settings import MULTILINGUAL

LEAVE = "Alle Mitarbeiter erhalten 30 Tage Urlaub im Jahr."
GERMAN = {
    "urlaub": f"# Urlaub\n\nDiese Regel gilt ab Januar. {LEAVE} Der Antrag geht an die Leitung.",
    "vertrag": "Die Verträge mit den Lieferanten können mit drei Monaten Frist gekündigt werden.",
    "kantine": "Wann öffnet die Kantine?\nSie ist von 11 bis 14 Uhr für alle da.",
}
DOCUMENTS = [document(id, text) for id, text in GERMAN.items()]
QUESTION = "Wie viele Tage Urlaub erhalten Mitarbeiter?"
ENGLISH = "All of the staff get thirty days of leave in a year, which they may choose freely."


@pytest.fixture(scope="module")
def german(client):
    client.ingest(DOCUMENTS, collection="german")
    yield "german"
    client.drop_collection("german")


def test_a_new_collection_takes_its_language_and_says_so_once(client, name):
    notices = []
    for some in (DOCUMENTS[:2], DOCUMENTS[2:]):
        client.ingest(some, collection=name, on_status=lambda status: notices.append(status.notice))
    encoders = client.get_collection(name).encoders
    assert (encoders.language, encoders.dense) == ("de", MULTILINGUAL)
    assert ["language=de" in notice for notice in notices] == [True, False, False]


def test_a_language_that_was_chosen_or_a_collection_in_use_stays(client, lexical):
    client.ingest([document("first", ENGLISH)], collection=lexical)
    client.create_collection(chosen := f"{lexical}-chosen", dense="none", language="en")
    for name in (lexical, chosen):
        client.ingest(DOCUMENTS, collection=name)
        client.create_collection(name, language="en")
        with pytest.raises(FailedPrecondition, match=r"language=en.*reindex"):
            client.create_collection(name, language="de")


def test_search_matches_other_forms_and_other_languages(client, german):
    assert ids(client.search("Vertrag", collection=german, channels=["bm25"])) == ["vertrag"]
    assert ids(client.search("How can we cancel a supplier?", collection=german))[0] == "vertrag"


def test_the_answer_is_the_best_sentence_or_none(client, german):
    reply = client.ask(QUESTION, collection=german)
    (cited,) = reply.citations
    assert (reply.answer, reply.answerer) == (LEAVE, "excerpt")
    assert cited.text[cited.start : cited.end] == LEAVE
    assert not reply.degraded
    assert client.ask("Wer gewann die Weltmeisterschaft?", collection=german).abstained


def test_a_question_in_a_document_leads_to_its_answer(client, german):
    reply = client.ask("Wann öffnet die Kantine?", collection=german, always_answer=True)
    assert reply.answer == "Sie ist von 11 bis 14 Uhr für alle da."


def test_no_english_model_is_applied(client, german, monkeypatch):
    client.put_glossary([Term(name="Kantine", aliases=["Mensa"])], collection=german)
    loaded, load = set(), Models._host

    def noting(self, kind, name, exact=False):
        loaded.add(name)
        return load(self, kind, name, exact)

    monkeypatch.setattr(Models, "_host", noting)
    reply = client.ask("Wann geht Eric Blair in die Mensa?", collection=german)
    assert [expansion.text for expansion in reply.expansions if expansion.kept] == ["Kantine"]
    assert [mention.text for mention in reply.mentions] == ["Mensa"]
    assert loaded == {MULTILINGUAL}


@pytest.mark.parametrize("stage", ["hops", "rerank"])
def test_english_stages_are_refused(client, german, stage):
    with pytest.raises(FailedPrecondition, match="English only"):
        client.search(QUESTION, collection=german, stages=[stage])


@pytest.mark.parametrize("encoders", [{"dense": COLBERT}, {"sparse": "splade"}])
def test_english_encoders_are_refused(client, name, encoders):
    with pytest.raises(FailedPrecondition, match="English only"):
        client.create_collection(name, language="de", **encoders)


def test_delft_says_why_it_cannot_answer(client, german):
    reply = client.ask(QUESTION, collection=german, answerer="delft")
    assert ("English only" in reply.degraded[0].reason, reply.answerer) == (True, "excerpt")


def test_an_english_collection_answers_from_its_odd_foreign_document(client, name):
    texts = [ENGLISH, "会議室の予約は前日までに行う。鍵は受付にある。", "約一時間を予定している。"]
    client.create_collection(name, language="en")
    client.ingest([document(str(id), text) for id, text in enumerate(texts)], collection=name)
    assert ids(client.search("予約", collection=name)) == ["1", "2"]
    assert client.ask("鍵は受付にあるか", collection=name).answer == "鍵は受付にある。"


def test_a_reindex_changes_the_language_and_its_encoder(client, name):
    client.create_collection(name, language="en")
    client.ingest(DOCUMENTS, collection=name)
    for language, dense, found in (("de", MULTILINGUAL, ["vertrag"]), ("en", COLBERT, [])):
        assert client.reindex(name, language=language).encoders.dense == dense
        assert ids(client.search("Lieferant", collection=name, channels=["bm25"])) == found


def test_opensearch_finds_the_language_and_takes_a_copy(client, german, settings, opensearch):
    encoders, expected = (
        client.get_collection(german).encoders,
        client.search(QUESTION, collection=german),
    )
    with connect(settings.model_copy(update=on_opensearch(opensearch))) as other:
        list(other.import_documents("copy", encoders, client.export_documents(german)))
        assert ranking(other.search(QUESTION, collection="copy")) == ranking(expected)
        other.create_collection("new", dense="none")
        other.ingest(
            [document("a", "员工每年可享受十五天带薪年假。"), document("b", "假如明年下雨。")],
            collection="new",
        )
        assert other.get_collection("new").encoders.language == "zh"
        assert other.ask("年假有几天？", collection="new", always_answer=True).answer.startswith(
            "员工"
        )


@pytest.mark.slow
def test_the_encoder_runs_on_triton(client, german, settings, triton, tmp_path, monkeypatch):
    expected = client.ask(QUESTION, collection=german)
    remote = triton.settings | {"home": tmp_path, "triton_encoders": f"other, {MULTILINGUAL}"}
    with connect(settings.model_copy(update=remote)) as other:
        monkeypatch.delattr(Models, "_host")
        other.create_collection(german, language="de")
        other.ingest(DOCUMENTS, collection=german)
        reply = other.ask(QUESTION, collection=german)
    assert (ids(reply), reply.answer) == (ids(expected), LEAVE)
    assert reply.confidence == pytest.approx(expected.confidence, abs=0.01)


@pytest.mark.parametrize(
    ("first", "rest", "language"), [(LEAVE, ENGLISH, "en"), (ENGLISH, LEAVE, "de")]
)
def test_a_folder_is_judged_as_a_whole(wikkg, tmp_path, first, rest, language):
    texts = [first] * 256 + [rest] * 512  # the first batch is all of one language
    lines = [json.dumps({"id": str(id), "text": text}) for id, text in enumerate(texts)]
    (tmp_path / "a.jsonl").write_text("\n".join(lines))
    assert f"documents are in {language!r}" in wikkg("index", "a.jsonl").stderr
    assert f"language   {language}" in wikkg("collection", "show").stdout


def test_the_flag_sets_the_language(wikkg, tmp_path):
    (tmp_path / "a.txt").write_text("Verträge")
    wikkg("index", "a.txt", "--language", "de")
    assert "Verträge" in wikkg("search", "Vertrag").stdout
    assert "no language 'jp'" in wikkg("index", "a.txt", "--language", "jp", status=2).stderr
