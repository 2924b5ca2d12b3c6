"""Options that several commands share."""

from typing import Annotated, Literal

import typer

Address = Annotated[
    str | None,
    typer.Option(
        metavar="HOST:PORT",
        help="The gateway to use. Default: the server running on this home, else an embedded one.",
    ),
]
Collection = Annotated[
    str, typer.Option("--collection", "-c", metavar="NAME", help="The collection.")
]
Profile = Annotated[
    Literal["default", "paper"] | None,
    typer.Option(help="`paper` runs WikKG-RAG's own models. Answers then need a GPU."),
]
Json = Annotated[bool, typer.Option("--json", help="Print the reply as protobuf JSON.")]
Dense = Annotated[
    str, typer.Option(metavar="MODEL|none", help="The ColBERT model: a hub name or a folder.")
]
Sparse = Annotated[
    str, typer.Option(metavar="MODEL|none", help="The SPLADE model: a hub name or a folder.")
]


def finish(complete: bool) -> None:
    """Exit with status 1 if part of the work failed."""
    raise typer.Exit(0 if complete else 1)
