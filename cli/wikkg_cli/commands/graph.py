"""`wikkg kg ...`."""

from pathlib import Path
from typing import Annotated

import typer

from wikkg_cli.commands.options import Address, Json, finish

app = typer.Typer(help="Fill and inspect the knowledge graph.", no_args_is_help=True)


@app.command("import")
def import_(
    files: Annotated[list[Path], typer.Argument(help="Wikidata JSON: plain, gzip or bzip2.")],
    address: Address = None,
) -> None:
    """Import a Wikidata JSON dump, a part of one, or single entities."""
    from wikkg_cli.connection import connect, prepare
    from wikkg_cli.importing import import_dumps

    with connect(prepare(address)) as client:
        complete = import_dumps(client, files)
    finish(complete)


@app.command()
def show(as_json: Json = False, address: Address = None) -> None:
    """Count the graph's items and edges."""
    from wikkg_cli.connection import connect, prepare
    from wikkg_cli.rendering import print_json
    from wikkg_cli.terminal import counted, out

    with connect(prepare(address)) as client:
        graph = client.get_graph()
    if as_json:
        print_json(graph)
    else:
        out.print(f"{counted(graph.items, 'item')} and {counted(graph.edges, 'edge')}.")
