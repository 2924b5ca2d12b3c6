"""Options that several commands share."""

from collections import Counter
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperCommand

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
Collections = Annotated[
    list[str] | None,
    typer.Option(
        "--collection", "-c", metavar="NAME", help="The collection. Repeat it for several."
    ),
]
Profile = Annotated[
    Literal["default", "paper"] | None,
    typer.Option(help="`paper` runs WikKG-RAG's own models. Answers then need a GPU."),
]
Json = Annotated[bool, typer.Option("--json", help="Print the reply as protobuf JSON.")]
Dense = Annotated[
    str,
    typer.Option(metavar="MODEL|none", help="A ColBERT or a bi-encoder: a hub name or a folder."),
]
Sparse = Annotated[
    str, typer.Option(metavar="MODEL|none", help="The SPLADE model: a hub name or a folder.")
]
Language = Annotated[
    str,
    typer.Option(
        metavar="CODE",
        help="The collection's language, such as de or zh. Default for a new one: its text's.",
    ),
]
Splade = Annotated[
    bool, typer.Option("--splade", help="Add SPLADE, a second encoder, to ColBERT and BM25.")
]


class Command(TyperCommand):
    """Of an option that takes one value and is given twice, the parser would keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            if times > 1 and not (option.multiple or getattr(option, "is_flag", True)):
                ctx.fail(
                    f"{'/'.join(option.opts)} is given {times} times, and takes one value here."
                )
        return super().parse_args(ctx, args)


def sparse_encoder(sparse: str, splade: bool) -> str:
    from wikkg.errors import InvalidArgument
    from wikkg_runtime.settings import canonical_name

    if sparse and splade:
        raise InvalidArgument("Give --splade for the usual model, or --sparse MODEL, but not both.")
    return "splade" if splade else canonical_name(sparse)


def finish(complete: bool) -> None:
    """Exit with status 1 if part of the work failed."""
    raise typer.Exit(0 if complete else 1)
