"""`wikkg index`, `wikkg delete` and `wikkg document`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from wikkg_cli.commands.options import (
    Address,
    Collection,
    Dense,
    Json,
    Language,
    Profile,
    Sparse,
    Splade,
    finish,
    sparse_encoder,
)

app = typer.Typer(help="See what a collection holds.", no_args_is_help=True)


def index(
    paths: Annotated[
        list[Path],
        typer.Argument(
            help="Folders or files: PDF, Office, mail, scans, HTML, text, CSV, zip and more."
        ),
    ],
    collection: Collection = "default",
    dense: Dense = "",
    sparse: Sparse = "",
    splade: Splade = False,
    language: Language = "",
    source: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="What files' ids begin with. Default: the folder's name."
        ),
    ] = None,
    meta: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Metadata for every document.")
    ] = None,
    prune: Annotated[
        bool, typer.Option("--prune", help="Delete the documents that have gone from these inputs.")
    ] = False,
    allow_empty: Annotated[
        bool,
        typer.Option("--allow-empty", help="Let --prune delete all of an input that is empty."),
    ] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Overwrite documents that came from other inputs.")
    ] = False,
    watch: Annotated[
        bool, typer.Option("--watch", help="Go on following the files, and prune, until stopped.")
    ] = False,
    no_wait: Annotated[
        bool,
        typer.Option("--no-wait", help="Return once the words are searchable. Vectors follow."),
    ] = False,
    engine: Annotated[
        Literal["default", "plaid"],
        typer.Option(help="plaid: build a read-only collection with colbert-ai and Pyserini."),
    ] = "default",
    profile: Profile = None,
    address: Address = None,
) -> None:
    """Add documents to a collection, or update them."""
    from wikkg.errors import InvalidArgument
    from wikkg_cli.index import folders
    from wikkg_cli.index.encoding import encode_with_progress, tell_of_backlog
    from wikkg_cli.index.run import IndexOptions
    from wikkg_cli.index.watch import watch as follow
    from wikkg_cli.launch.connection import connect, prepare
    from wikkg_runtime.settings import canonical_name

    metadata = {}
    for entry in meta or ():
        key, equals, value = entry.partition("=")
        if not (key.strip() and equals):
            raise InvalidArgument(f"Cannot read the metadata {entry!r}. Write KEY=VALUE.")
        if key.strip() == "sha256":
            raise InvalidArgument("The key sha256 tells whether a file has changed. Use another.")
        metadata[key.strip()] = value.strip()
    encoders = canonical_name(dense), sparse_encoder(sparse, splade), language
    options = IndexOptions(collection, *encoders, source, metadata, prune, replace, allow_empty)
    if watch and (allow_empty or engine == "plaid"):
        raise InvalidArgument(
            "--watch goes with neither --engine plaid, whose collections cannot change, nor "
            "--allow-empty, by which a share that drops out would lose its documents."
        )
    settings = prepare(address, profile)
    if engine == "plaid":
        from wikkg_cli.collections import attach
        from wikkg_cli.queries import views

        views.show_collection(attach.build(settings, paths, options))
        return
    with connect(settings) as client:
        complete = (follow if watch else folders.index)(client, settings, paths, options)
        (tell_of_backlog if no_wait else encode_with_progress)(client, collection)
    finish(complete)


def delete(
    ids: Annotated[list[str], typer.Argument(help="The documents' ids.")],
    collection: Collection = "default",
    address: Address = None,
) -> None:
    """Delete documents."""
    from wikkg_cli.launch.connection import connect, prepare
    from wikkg_cli.terminal import counted, notice, out

    with connect(prepare(address)) as client:
        reply = client.delete(*ids, collection=collection)
    for id in reply.missing:
        notice(f"The collection {collection!r} has no document {id!r}. Hits show documents' ids.")
    out.print(f"Deleted {counted(len(reply.deleted), 'document')}.")
    finish(not reply.missing)


@app.command("list")
def list_documents(
    collection: Collection = "default", as_json: Json = False, address: Address = None
) -> None:
    """List a collection's documents."""
    from wikkg_cli.collections import contents
    from wikkg_cli.launch.connection import connect, prepare

    with connect(prepare(address)) as client:
        contents.show_list(client.list_documents(collection=collection), as_json)


@app.command()
def show(
    id: Annotated[str, typer.Argument(help="The document's id.")],
    collection: Collection = "default",
    passages: Annotated[
        bool, typer.Option("--passages", help="Show the passages that it was cut into.")
    ] = False,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the file that it was read from.")
    ] = None,
    as_json: Json = False,
    address: Address = None,
) -> None:
    """Show a document as it was read."""
    from wikkg_cli.collections import contents
    from wikkg_cli.launch.connection import connect, prepare

    with connect(prepare(address)) as client:
        if save:
            contents.save_original(client.get_original(id, collection=collection), save)
        else:
            contents.show(client.get_document(id, collection=collection), passages, as_json)
