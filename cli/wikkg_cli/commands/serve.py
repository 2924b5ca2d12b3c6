"""`wikkg serve` and `wikkg mcp`."""

from typing import Annotated

import typer

from wikkg_cli.commands.options import Address, Profile
from wikkg_cli.launch.signals import die_on_termination


def serve(
    services: Annotated[
        list[str] | None,
        typer.Argument(
            help="Of kg, retriever, linker, reasoner, generator, gateway. Default: all."
        ),
    ] = None,
    grpc: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help="Where the gateway, or a lone service, listens."),
    ] = None,
    http: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Where the gateway serves HTTP.")
    ] = None,
    metrics: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help="Where to serve /metrics, /healthz and /readyz."),
    ] = None,
    profile: Profile = None,
) -> None:
    """Run the mesh, or some of its services, until stopped."""
    from wikkg_cli.launch import foreground

    foreground.serve(services or (), grpc, http, metrics, profile)


def mcp(
    collections: Annotated[
        list[str] | None,
        typer.Option("--collection", "-c", metavar="NAME", help="Each that an agent may read."),
    ] = None,
    address: Address = None,
) -> None:
    """Offer collections to an agent, by MCP on standard input and output."""
    from wikkg_cli.launch.connection import connect, prepare
    from wikkg_cli.queries.mcp import make_server

    die_on_termination()  # unwinding would wait for a thread that is reading standard input
    with connect(prepare(address)) as client:
        make_server(client, collections or ["default"]).run()
