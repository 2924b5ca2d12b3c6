"""Asks every question of one system, keeping each reply on disk so that a run can resume."""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from wikkg import Client, SearchOptions
from wikkg.errors import InvalidArgument, Unavailable
from wikkg.messages import Answerers
from wikkg.v1.gateway_pb2 import AskResponse, SearchResponse
from wikkg.v1.retriever_pb2 import Copy, Hit
from wikkg_cli.evaluation.questions import Question
from wikkg_cli.terminal import meter


@dataclass
class Reply:
    """What is measured of a reply."""

    id: str
    seconds: float | None = None
    documents: list[str] = field(default_factory=list)
    answer: str | None = None
    answerer: str = ""
    confidence: float = 0
    doubtful: bool = True
    # The entity of each named mention, and the senses of each mention, the chosen one first.
    names: list[str] = field(default_factory=list)
    senses: list[list[str]] = field(default_factory=list)


def search(
    client: Client, question: Question, options: SearchOptions, answerer: Answerers | None
) -> Reply:
    reply: SearchResponse | AskResponse
    if answerer and question.is_asked:
        reply = client.ask(question.text, answerer=answerer, always_answer=True, **options)
    else:
        reply = client.search(question.text, **options)
    for note in reply.degraded:
        raise Unavailable(f"The {note.stage} failed, which would spoil the figures. {note.reason}")
    # Judgements count each copy as a document, so each takes the place that its score gives it.
    ranked: list[Hit | Copy] = [*reply.hits, *(copy for hit in reply.hits for copy in hit.copies)]
    ranked.sort(key=lambda hit: -hit.score)
    # A document to re-rank that matched nothing keeps its place after those that did.
    found = [*(hit.document_id for hit in ranked), *options.get("document_ids", ())]
    documents = list(dict.fromkeys(found))[: options["top_k"]]
    measured = Reply(question.id, documents=documents)
    if isinstance(reply, AskResponse):
        measured.answer, measured.answerer = reply.answer, reply.answerer
        measured.confidence, measured.doubtful = reply.confidence, reply.doubtful
    return measured


def link(client: Client, question: Question) -> Reply:
    mentions = client.link(question.text).mentions
    return Reply(
        question.id,
        names=[mention.entity.id for mention in mentions if mention.named],
        senses=[[sense.entity.id for sense in mention.senses] for mention in mentions],
    )


def run(
    name: str, questions: Sequence[Question], call: Callable[[Question], Reply], log: Path
) -> list[Reply]:
    """Return a reply for each question, in order. Those in the log are not asked again."""
    text = log.read_text(encoding="utf-8") if log.exists() else ""
    whole_lines = text[: text.rfind("\n") + 1]  # a kill can leave half a line
    replies = [Reply(**json.loads(line)) for line in whole_lines.splitlines()]
    waiting = questions[len(replies) :]
    with log.open("a", encoding="utf-8") as file, meter(name, "questions") as progress:
        file.truncate(len(whole_lines.encode()))
        for done, question in enumerate(waiting, 1):
            try:
                if done == 1:
                    call(question)  # loads the models, which is no part of the latency
                began = time.perf_counter()
                replies.append(call(question))
            except InvalidArgument as error:
                raise InvalidArgument(f"Question {question.id}: {error}") from None
            replies[-1].seconds = round(time.perf_counter() - began, 4)
            print(json.dumps(asdict(replies[-1])), file=file, flush=True)
            progress.show(done, done / len(waiting))
    return replies
