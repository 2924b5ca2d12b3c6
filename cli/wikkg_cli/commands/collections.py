"""`wikkg collection ...`."""

from pathlib import Path
from typing import Annotated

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

app = typer.Typer(
    help="List, show, drop, encode, reindex, copy and attach collections.", no_args_is_help=True
)

Name = Annotated[str | None, typer.Argument(help="The collection, unless -c gives it.")]


@app.command("list")
def list_(as_json: Json = False, address: Address = None) -> None:
    """List the collections."""
    from wikkg.v1.collection_pb2 import ListCollectionsResponse
    from wikkg_cli.launch.connection import connect, prepare
    from wikkg_cli.queries import views

    with connect(prepare(address)) as client:
        collections = client.list_collections()
    if as_json:
        views.print_json(ListCollectionsResponse(collections=collections))
    else:
        views.show_collections(collections)


@app.command()
def show(
    name: Name = None,
    collection: Collection = "",
    as_json: Json = False,
    address: Address = None,
) -> None:
    """Show a collection's size and encoders."""
    from wikkg_cli.launch.connection import connect, prepare
    from wikkg_cli.queries import views

    with connect(prepare(address)) as client:
        described = client.get_collection(_one(name, collection))
    (views.print_json if as_json else views.show_collection)(described)


@app.command()
def drop(name: Name = None, collection: Collection = "", address: Address = None) -> None:
    """Delete a collection and all its documents. It must be named."""
    from wikkg.errors import InvalidArgument
    from wikkg_cli.launch.connection import connect, prepare
    from wikkg_cli.terminal import out

    if not (name or collection):
        raise InvalidArgument("Name the one collection to drop: `wikkg collection drop NAME`.")
    with connect(prepare(address)) as client:
        client.drop_collection(_one(name, collection))
    out.print(f"Dropped {name or collection!r}.")


@app.command()
def encode(name: Name = None, collection: Collection = "", address: Address = None) -> None:
    """Encode the passages that wait for their vectors, and return when all have them."""
    from wikkg_cli.index.encoding import encode_with_progress
    from wikkg_cli.launch.connection import connect, prepare
    from wikkg_cli.queries import views

    with connect(prepare(address)) as client:
        encode_with_progress(client, _one(name, collection))
        views.show_collection(client.get_collection(_one(name, collection)))


@app.command()
def reindex(
    name: Name = None,
    collection: Collection = "",
    dense: Dense = "",
    sparse: Sparse = "",
    splade: Splade = False,
    language: Language = "",
    address: Address = None,
) -> None:
    """Change encoders or the language. The collection stays searchable meanwhile."""
    from wikkg.errors import InvalidArgument
    from wikkg_cli.index.reindex import reindex_with_progress
    from wikkg_cli.launch.connection import connect, prepare
    from wikkg_cli.queries import views
    from wikkg_runtime.settings import canonical_name

    if not (dense or sparse or splade or language):
        raise InvalidArgument("Say what to change, with --dense, --sparse, --splade or --language.")
    with connect(prepare(address)) as client:
        described = reindex_with_progress(
            client,
            _one(name, collection),
            dense=canonical_name(dense),
            sparse=sparse_encoder(sparse, splade),
            language=language,
        )
    views.show_collection(described)


@app.command()
def copy(
    name: Annotated[str, typer.Argument(help="The collection to copy.")],
    new_name: Annotated[str | None, typer.Argument(help="The copy's name, if another.")] = None,
    source: Annotated[
        Path | None, typer.Option("--from", metavar="FOLDER", help="Read from this home or backup.")
    ] = None,
    target: Annotated[
        Path | None, typer.Option("--to", metavar="FOLDER", help="Write to this home or backup.")
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Overwrite documents that differ in the copy.")
    ] = False,
    prune: Annotated[
        bool, typer.Option("--prune", help="Delete documents that only the copy has.")
    ] = False,
    address: Address = None,
) -> None:
    """Copy a collection without encoding it again: to back up, restore or change back end."""
    from wikkg_cli.collections import copy
    from wikkg_cli.launch.connection import prepare

    ends = copy.End(name, source), copy.End(new_name or name, target)
    finish(copy.copy(prepare(address), *ends, replace=replace, prune=prune))


@app.command()
def attach(
    name: Annotated[str, typer.Argument(help="The new collection.")],
    plaid: Annotated[
        Path | None, typer.Option(metavar="DIR", help="An index that colbert-ai built.")
    ] = None,
    lucene: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="A Pyserini index: BM25 or SPLADE. Twice for both."),
    ] = None,
    corpus: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The passages that were indexed, in PLAID's order."),
    ] = None,
    dense: Dense = "",
    sparse: Sparse = "",
    profile: Profile = None,
    address: Annotated[str | None, typer.Option(hidden=True)] = None,
) -> None:
    """Serve existing PLAID and Lucene indexes as a read-only collection. Local only."""
    from wikkg_cli.collections.attach import attach as attach_collection
    from wikkg_cli.launch.connection import prepare
    from wikkg_cli.queries import views
    from wikkg_retriever.attach.indexes import Given
    from wikkg_runtime.settings import canonical_name

    given = Given(
        plaid and plaid.resolve(),
        [folder.resolve() for folder in lucene or ()],
        canonical_name(dense),
        canonical_name(sparse),
    )
    views.show_collection(attach_collection(prepare(address, profile), name, given, corpus))


def _one(name: str | None, collection: str) -> str:
    from wikkg.errors import InvalidArgument

    if name and collection and name != collection:
        raise InvalidArgument(f"Both {name!r} and {collection!r} are named. Name one collection.")
    return (collection or "default") if name is None else name or collection
