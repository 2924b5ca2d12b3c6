"""`wikkg serve`."""

from typing import Annotated

import typer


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
) -> None:
    """Run the mesh, or some of its services, until stopped."""
    from wikkg_cli import serving

    serving.serve(services or (), grpc, http, metrics)
