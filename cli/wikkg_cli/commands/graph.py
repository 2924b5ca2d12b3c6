"""`wikkg kg ...`."""

from pathlib import Path
from typing import Annotated

import typer

from wikkg_cli.commands.options import Address, Collection, Json, finish

app = typer.Typer(help="Fill and inspect the knowledge graph.", no_args_is_help=True)


@app.command()
def fetch(
    collection: Collection = "default",
    contact: Annotated[
        str | None, typer.Option(metavar="EMAIL|URL", help="Whom Wikidata may write to.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the names and the time, and send nothing.")
    ] = False,
    limit: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Only the most frequent names.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    address: Address = None,
) -> None:
    """Send the names in a collection to Wikidata, and store their items."""
    from wikkg_cli.graph import fetch
    from wikkg_cli.launch.connection import connect, prepare

    settings = prepare(address, wikidata_contact=contact)
    with connect(settings) as client:
        fetch.fetch(client, settings, collection, limit, dry_run, yes)


@app.command("import")
def import_(
    files: Annotated[
        list[Path], typer.Argument(help="Wikidata JSON (plain, gzip, bzip2), or a glossary (CSV).")
    ],
    collection: Annotated[
        str | None,
        typer.Option("--collection", "-c", metavar="NAME", help="Whose glossary it is."),
    ] = None,
    wikipedia_only: Annotated[
        bool,
        typer.Option(
            "--wikipedia-only", help="Only items with an English article, and their classes."
        ),
    ] = False,
    address: Address = None,
) -> None:
    """Import a Wikidata JSON dump or a part of one, or your own glossary."""
    from wikkg_cli.graph.dumps import import_files
    from wikkg_cli.launch.connection import connect, prepare

    with connect(prepare(address)) as client:
        complete = import_files(client, files, collection, wikipedia_only)
    finish(complete)


@app.command()
def show(as_json: Json = False, address: Address = None) -> None:
    """Count the graph's items and edges."""
    from wikkg_cli.launch.connection import connect, prepare
    from wikkg_cli.queries.views import print_json
    from wikkg_cli.terminal import counted, out

    with connect(prepare(address)) as client:
        graph = client.get_graph()
    if as_json:
        print_json(graph)
    else:
        out.print(f"{counted(graph.items, 'item')} and {counted(graph.edges, 'edge')}.")
