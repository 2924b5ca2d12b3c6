"""`wikkg key ...`. These edit the file of keys, and call no server."""

import re
from typing import Annotated, Literal

import typer

app = typer.Typer(help="Create, list and revoke the gateway's API keys.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="Names the key in lists and logs.")]


@app.command()
def create(
    name: Name,
    role: Annotated[
        Literal["read", "write", "admin"], typer.Option(help="What it may do.")
    ] = "read",
    collections: Annotated[
        list[str] | None,
        typer.Option(
            "--collection", "-c", metavar="NAME", help="Repeat it for several. '*' is all of them."
        ),
    ] = None,
    filters: Annotated[
        list[str] | None,
        typer.Option(
            "--filter", metavar="KEY=VALUE", help="Let a read key see only such documents."
        ),
    ] = None,
) -> None:
    """Print a new key. From the first one on, the gateway refuses calls that have none."""
    from wikkg.errors import FailedPrecondition, InvalidArgument
    from wikkg.messages import parse_filters
    from wikkg_cli.launch.connection import prepare
    from wikkg_cli.terminal import notice
    from wikkg_gateway.access.keys import EVERY_COLLECTION, NAME, Key, Role, editing, keys_path

    if (role == "admin") == bool(collections):
        raise InvalidArgument(
            "A read or write key needs -c NAME for each of its collections, or -c '*' for all. "
            "An admin key has them all, and takes no -c."
        )
    for given in [name, *set(collections or ()) - {EVERY_COLLECTION}]:
        if not re.fullmatch(NAME, given):
            raise InvalidArgument(
                f"{given!r} cannot be a name. Use up to 64 letters, digits, '_', '.' and '-'."
            )
    if parse_filters(filters or ()) and role != "read":
        raise InvalidArgument(
            "Only a read key can have a filter, since a writer could overwrite what it cannot see."
        )
    key, secret = Key.new(name, Role(role), collections or [EVERY_COLLECTION], filters or ())
    with editing(path := keys_path(prepare())) as keys:
        if any(other.name == name for other in keys):
            raise FailedPrecondition(f"There is a key {name!r} already. Revoke it first.")
        keys.append(key)
    print(secret)
    notice(f"Keep it: {path} holds only its hash.")


@app.command("list")
def list_() -> None:
    """List the keys, with their roles, collections and filters."""
    from wikkg_cli.launch.connection import prepare
    from wikkg_cli.terminal import notice, out, plain
    from wikkg_gateway.access.keys import keys_path, read_keys

    if not (path := keys_path(prepare())).exists():
        notice(f"There is no {path}. `wikkg key create` makes it.")
        return
    for key in read_keys(path):
        columns = key.name, key.role, " ".join(key.collections), *key.filters
        out.print(plain("  ".join(columns)), soft_wrap=True)


@app.command()
def revoke(name: Name) -> None:
    """Remove a key. A running gateway refuses it from its next call."""
    from wikkg.errors import NotFound
    from wikkg_cli.launch.connection import prepare
    from wikkg_cli.terminal import out
    from wikkg_gateway.access.keys import editing, keys_path

    with editing(keys_path(prepare())) as keys:
        if all(key.name != name for key in keys):
            raise NotFound("There is no key of that name. `wikkg key list` shows the names.")
        keys[:] = [key for key in keys if key.name != name]
    out.print(f"Revoked {name!r}.")
