"""The question sets that answers are fitted and measured on, each with the test data's own grader.

A set's name is that of its collection: `squad2-dev`, `clinic`, `cases`, or `nq-dev` and the like.
"""

import csv
import importlib
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import permutations
from pathlib import Path
from typing import Any, NamedTuple

from situations import situation

from wikkg import Client, SearchOptions, to_dict
from wikkg.v1.gateway_pb2 import AskRequest, AskResponse
from wikkg_generator.question import Kind, Question

OFFICES = ("clinic", "works", "council")
# More questions on the two folders that are developed on. They are model-written and -labelled.
MORE_OFFICE = Path(__file__).with_name("office_questions.tsv")
# A train split asks much about each paragraph, and would outweigh the other sets.
TRAIN_STRIDE = 3


class Asked(NamedTuple):
    request: AskRequest
    kind: str
    is_answerable: bool
    gold: str
    # To right, partly, wrong or refused.
    grade: Callable[[AskResponse], str]


def read_set(shared: Path, name: str) -> list[Asked]:
    sys.path.append(str(shared))
    if name == "offices-crossed":
        return list(_crossed(shared))
    if name == "cases" or name.removesuffix("-more") in OFFICES:
        return list(_checks(shared, name))
    source, _, split = name.rpartition("-")
    scorer = importlib.import_module("score_answers")
    if not (path := shared / f"data/answers/{source}/{split}.jsonl").exists():
        found = situation(shared / "data", name)
        rows = [{"text": it.text, "answers": it.answers} for it in found.questions]
        return [_graded(scorer, row, AskRequest(collection=found.collection)) for row in rows]
    prefix, collection = scorer.scope_prefix(path), source if source == "emanual" else name
    asked = []
    for row in scorer.read_questions(path)[:: TRAIN_STRIDE if split == "train" else 1]:
        scope = [] if prefix is None else [prefix + id for id in row["scope"]]
        asked.append(_graded(scorer, row, AskRequest(collection=collection, document_ids=scope)))
    return asked


def send(client: Client, request: AskRequest) -> AskResponse:
    options: SearchOptions = {
        "collection": request.collection,
        "document_ids": request.document_ids,
    }
    options["history"] = [(turn.role, turn.text) for turn in request.history]
    reply = client.ask(request.question, **options)
    assert not reply.degraded, reply.degraded
    return reply


def _graded(scorer: Any, row: dict[str, Any], request: AskRequest) -> Asked:
    request.question, answers = row["text"], row["answers"]
    kind = row.get("kind") or ("answerable" if answers else "unanswerable")
    gold = answers[0] if answers else ""
    return Asked(request, kind, bool(answers), gold, lambda reply: scorer.grade(row, reply.answer))


def _checks(shared: Path, name: str) -> Iterator[Asked]:
    checker = importlib.import_module("check_cases")
    checks = checker.read_checks(shared / ("cases" if name == "cases" else "office"))
    if name.endswith("-more"):
        checks, name = list(_more_checks()), name.removesuffix("-more")
    for check in checks:
        if check["kind"] == "ask" and name in ("cases", check["case"]):
            history = check.get("history", [])
            request = AskRequest(collection=check["case"], question=check["query"], history=history)
            gold = check.get("gold") or " ".join(check.get("must", []))
            grade = partial(_judge, checker, check)
            yield Asked(
                request, check.get("type", check["case"]), not check.get("refuse"), gold, grade
            )


def _crossed(shared: Path) -> Iterator[Asked]:
    """Ask each folder the other's questions of how and whether, which it cannot answer."""
    for own, other in permutations(OFFICES[:2]):
        for asked in [*_checks(shared, own), *_checks(shared, f"{own}-more")]:
            if Question(asked.request.question).kind in (Kind.PROCEDURE, Kind.YES_NO):
                request = AskRequest(collection=other, question=asked.request.question)
                yield Asked(
                    request, "elsewhere", False, "", lambda it: "wrong" if it.answer else "refused"
                )


def _more_checks() -> Iterator[dict[str, Any]]:
    """A row has the folder, the type, the question, and the patterns that its answer must match."""
    with MORE_OFFICE.open(encoding="utf-8") as lines:
        for case, kind, query, *must in csv.reader(lines, delimiter="\t", quoting=csv.QUOTE_NONE):
            words = {"list": 150, "how": 150, "table": 20, "aggregate": 30}.get(kind, 60)
            check = {"case": case, "kind": "ask", "type": kind, "query": query, "must": must}
            yield check | {"refuse": not must, "max_words": words}


def _judge(checker: Any, check: dict[str, Any], reply: AskResponse) -> str:
    if not reply.answer:
        return "refused"
    return str(checker.judge(check, reply.answer, list(map(to_dict, reply.citations))))
