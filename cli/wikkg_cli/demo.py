"""Shows the whole pipeline on the bundled example, in a home of its own."""

import json
from importlib import resources
from pathlib import Path

from wikkg import Client
from wikkg.errors import WikKGError
from wikkg.v1.gateway_pb2 import AskResponse
from wikkg_cli.graph.dumps import import_dumps
from wikkg_cli.index.folders import index
from wikkg_cli.index.run import IndexOptions
from wikkg_cli.launch.connection import connect, prepare
from wikkg_cli.queries.views import show_answer
from wikkg_cli.terminal import notice, out
from wikkg_runtime.settings import Settings

EXAMPLE = Path(str(resources.files("wikkg_cli") / "example"))


def run_demo() -> None:
    settings = prepare()
    settings = settings.in_folder(settings.home / "demo")
    notice("The first run downloads the models, about 2.5 GB.")
    with connect(settings) as client:
        load_example(client, settings)
        for line in (EXAMPLE / "questions.jsonl").read_text(encoding="utf-8").splitlines():
            question = json.loads(line)
            out.print(f"\n{question['shows']}", style="dim")
            out.print(f"? {question['text']}", style="bold yellow")
            _show(client.ask(question["text"]))
    out.print(
        f'\nAsk your own:  WIKKG_HOME="{settings.home}" wikkg ask "..." --explain', soft_wrap=True
    )
    out.print('On your files: wikkg index FOLDER && wikkg ask "..."')


def load_example(client: Client, settings: Settings, collection: str = "default") -> None:
    import_dumps(client, [EXAMPLE / "wikidata.json"])
    index(
        client,
        settings,
        [EXAMPLE / "documents.jsonl"],
        IndexOptions(collection, prune=True, replace=True),
    )


def _show(reply: AskResponse) -> None:
    for note in reply.degraded:
        raise WikKGError(note.reason)
    for mention in reply.mentions:
        if mention.senses:
            entity = mention.entity
            out.print(f"  {mention.text} = {entity.id}, {entity.description}", style="dim")
    for reading in reply.explanation.readings[1:]:
        out.print(f"  also searched: {reading.text}", style="dim")
    show_answer(reply, explain=False)
