import pytest

from wikkg.errors import InvalidArgument
from wikkg_cli.evaluation.questions import Question, read_questions
from wikkg_cli.evaluation.trec import read_qrels, read_run, write_run

EXPECTED = [
    Question("7", "Who, then?", ("Zoë", "Zoe"), ("a b",)),
    Question("8", "When?", ("1999",)),
]


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        (
            "q.csv",
            'id,question,answer,documents\n7,"Who, then?",Zoë|Zoe,a b\n8,When?,1999,\n',
            "utf-8",
        ),
        (
            "q.csv",
            "ID;Question ;Answers;Document ID\r\n"
            "7;Who, then?;Zoë | Zoe;a b\r\n;;;\r\n8;When?;1999\r\n",
            "utf-8-sig",
        ),
        (
            "q.csv",
            "Our test, v2\n\nid, query, answer, document\n"
            '7, "Who, then?", "[""Zoë"", ""Zoe""]", a b\n8, When?, 1999,\n',
            "cp1252",
        ),
        (
            "q.tsv",
            "qid\ttext\tanswer\tdocument\n7\tWho, then?\tZoë|Zoe\ta b\n8\tWhen?\t1999\t\n",
            "utf-16",
        ),
        (
            "q.jsonl",
            '{"_id": 7, "text": "Who, then?", "metadata": {"answers": ["Zoë", "Zoe"]}, '
            '"documents": "a b"}\n'
            '{"id": 8.0, "Question": "When?", "answer": 1999}\n',
            "utf-8",
        ),
    ],
)
def test_questions_as_people_save_them(tmp_path, name, text, encoding):
    (tmp_path / name).write_bytes(text.encode(encoding))
    assert read_questions(tmp_path / name) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        '301\twhat is "x", then\t\n',
        '"301"\t"what is ""x"", then"\n',
        '<top>\n<num> Number: 301\n<title> what is "x",\n then\n<desc> More.\n</top>\n',
    ],
)
def test_trec_topics(tmp_path, text):
    (tmp_path / "topics.txt").write_text(text)
    assert read_questions(tmp_path / "topics.txt") == [Question("301", 'what is "x", then')]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("q.csv", "question,answer\nWho, then?,Ada\n", "line 2: it has more cells"),
        ("q.csv", 'question,answer\n"Who?,Ada\nWhen?,1999\n', "unexpected end of data"),
        ("q.csv", "id,question\n1,a\n1,b\n", "line 3: An earlier question has the id '1'"),
        ("q.csv", "id,question\n1,\n", 'line 2: It has no "question"'),
        ("q.csv", "a,b\n1,2\n", 'no column named "question"'),
        ("q.jsonl", '{"text": "a"}\n{oops\n', "line 2: The line is not valid JSON"),
        ("q.jsonl", "\n", "holds no questions"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_line(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InvalidArgument, match=message):
        read_questions(tmp_path / name)


@pytest.mark.parametrize(
    "text", ["1 0 a 2\n1  Q0 b 0\n", "query-id\tcorpus-id\tscore\r\n1\ta\t2\r\n1\tb\t0\r\n"]
)
def test_judgements(tmp_path, text):
    (tmp_path / "qrels").write_text(text)
    assert read_qrels(tmp_path / "qrels") == {"1": {"a": 2, "b": 0}}


def test_a_run_keeps_its_order_through_a_file(tmp_path):
    ranking = {"1": ["b", "a", "c"], "2": ["z"]}
    write_run(tmp_path / "run", ranking, "tag")
    assert read_run(tmp_path / "run") == ranking
