"""The options that tune retrieval, for `search`, `ask` and `eval`."""

from typing import TYPE_CHECKING, Annotated, cast

import typer

if TYPE_CHECKING:
    from wikkg import SearchOptions

Depth = Annotated[
    int | None, typer.Option(metavar="N", help="Candidates from each channel. Default: 100.")
]
Weights = Annotated[
    str, typer.Option(metavar="LIST", help="Channels' shares, as in colbert=0.6,bm25=0.1.")
]
Stages = Annotated[
    str, typer.Option(metavar="LIST", help="Any of rerank,hops, in order. Default: hops.")
]
RerankDepth = Annotated[
    int | None, typer.Option(metavar="N", help="Passages that rerank reads. Default: 20.")
]


def tuning(
    depth: int | None, weights: str, stages: str, rerank_depth: int | None
) -> "SearchOptions":
    """Return those that were given."""
    from wikkg.errors import InvalidArgument

    try:
        pairs = (entry.split("=") for entry in listed(weights))
        shares = {channel: float(weight) for channel, weight in pairs}
    except ValueError:
        raise InvalidArgument(
            f"Cannot read the weights {weights!r}. Write colbert=0.6,bm25=0.1."
        ) from None
    options = {
        "depth": depth,
        "weights": shares or None,
        "stages": listed(stages) or None,
        "rerank_depth": rerank_depth,
    }
    return cast(
        "SearchOptions", {name: value for name, value in options.items() if value is not None}
    )


def listed(text: str) -> list[str]:
    return text.lower().replace(",", " ").split()
