"""`wikkg link`, `wikkg search`, `wikkg ask` and `wikkg chat`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

import typer

from wikkg_cli.commands.options import Address, Collections, Json, Profile, finish
from wikkg_cli.commands.tuning import Depth, RerankDepth, Stages, Weights, listed, tuning

if TYPE_CHECKING:
    from wikkg import SearchOptions

Text = Annotated[str | None, typer.Argument(help="Leave it out with --batch.", show_default=False)]
Batch = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help='JSON Lines with "text". Prints a JSON line for each.'),
]
TopK = Annotated[int, typer.Option("--top-k", "-k", metavar="N", help="How many documents.")]
Filters = Annotated[
    list[str] | None,
    typer.Option(
        "--filter",
        metavar="KEY=VALUE",
        help="Only documents with this metadata. Also <, <=, >, >=. Repeat a key for any-of.",
    ),
]
Channels = Annotated[
    str, typer.Option(metavar="LIST", help="Any of colbert,dense,splade,bm25. Default: all.")
]
NoExpand = Annotated[bool, typer.Option("--no-expand", help="Search for the query as typed.")]
NoNli = Annotated[bool, typer.Option("--no-nli", help="Keep expansions without the NLI filter.")]
NoHop = Annotated[bool, typer.Option("--no-hop", help="Do not follow entities between passages.")]
NoCollapse = Annotated[bool, typer.Option("--no-collapse", help="Give each copy a hit of its own.")]
Senses = Annotated[
    list[str] | None, typer.Option("--sense", metavar="QID", help="What an ambiguous name means.")
]
Pipeline = Annotated[
    Literal["default", "paper", "rag", "hyde", "replug"],
    typer.Option(help="`paper` is WikKG-RAG as published. The last three are baselines."),
]
Explain = Annotated[bool, typer.Option("--explain", help="Show what each stage did.")]


def link(
    text: Text = None,
    collection: Annotated[
        str,
        typer.Option(
            "--collection", "-c", metavar="NAME", help="Use it to choose senses, and expand."
        ),
    ] = "",
    senses: Senses = None,
    as_json: Json = False,
    batch: Batch = None,
    profile: Profile = None,
    address: Address = None,
) -> None:
    """Find the entities that a text mentions."""
    from wikkg_cli.launch.connection import prepare
    from wikkg_cli.queries import runner, views

    show = None if as_json else views.show_link
    finish(
        runner.query(
            text,
            batch,
            prepare(address, profile),
            lambda client, text: client.link(text, collection=collection, senses=senses or ()),
            show,
        )
    )


def search(
    query: Text = None,
    collections: Collections = None,
    top_k: TopK = 10,
    passages: Annotated[
        bool, typer.Option("--passages", help="Show the best passages, even if of one document.")
    ] = False,
    filters: Filters = None,
    channels: Channels = "",
    no_expand: NoExpand = False,
    no_nli: NoNli = False,
    no_hop: NoHop = False,
    no_collapse: NoCollapse = False,
    depth: Depth = None,
    weights: Weights = "",
    stages: Stages = "",
    rerank_depth: RerankDepth = None,
    senses: Senses = None,
    pipeline: Pipeline = "default",
    explain: Explain = False,
    as_json: Json = False,
    batch: Batch = None,
    profile: Profile = None,
    address: Address = None,
) -> None:
    """Find the documents that best match a query."""
    options = _search_options(**locals())
    from wikkg_cli.launch.connection import prepare
    from wikkg_cli.queries import runner, views

    finish(
        runner.query(
            query,
            batch,
            prepare(address, profile, answering=pipeline == "hyde"),
            lambda client, text: client.search(text, **options),
            None if as_json else lambda reply: views.show_search(reply, explain, passages),
        )
    )


def ask(
    question: Text = None,
    collections: Collections = None,
    always_answer: Annotated[
        bool, typer.Option("--always-answer", help="Give the answer even if it is doubtful.")
    ] = False,
    answerer: Annotated[
        Literal["auto", "reader", "delft"],
        typer.Option(help="`auto` takes the likelier answer."),
    ] = "auto",
    top_k: TopK = 10,
    filters: Filters = None,
    channels: Channels = "",
    no_expand: NoExpand = False,
    no_nli: NoNli = False,
    no_hop: NoHop = False,
    no_collapse: NoCollapse = False,
    depth: Depth = None,
    weights: Weights = "",
    stages: Stages = "",
    rerank_depth: RerankDepth = None,
    senses: Senses = None,
    pipeline: Pipeline = "default",
    explain: Explain = False,
    as_json: Json = False,
    batch: Batch = None,
    profile: Profile = None,
    address: Address = None,
) -> None:
    """Answer a question, with citations."""
    options = _search_options(**locals())
    from wikkg_cli.launch.connection import prepare
    from wikkg_cli.queries import runner, views

    finish(
        runner.query(
            question,
            batch,
            prepare(address, profile, answering=True),
            lambda client, text: client.ask(
                text, always_answer=always_answer, answerer=answerer, **options
            ),
            None if as_json else lambda reply: views.show_answer(reply, explain),
        )
    )


def chat(
    collections: Collections = None,
    filters: Filters = None,
    explain: Explain = False,
    profile: Profile = None,
    address: Address = None,
) -> None:
    """Ask questions one after another, with follow-ups."""
    from wikkg.messages import parse_filters
    from wikkg_cli.launch.connection import prepare
    from wikkg_cli.queries.chat import converse

    settings = prepare(address, profile, answering=True)
    converse(settings, collections or ["default"], parse_filters(filters or ()), explain)


def _search_options(**flags: Any) -> "SearchOptions":
    from wikkg.messages import parse_filters

    return {
        "collection": flags["collections"] or "default",
        "top_k": flags["top_k"],
        "filters": parse_filters(flags["filters"] or ()),
        "channels": cast("Any", listed(flags["channels"])),
        "pipeline": flags["pipeline"],
        "expand": not flags["no_expand"],
        "nli": not flags["no_nli"],
        "hop": not flags["no_hop"],
        "collapse": not flags["no_collapse"],
        "senses": flags["senses"] or (),
        **tuning(flags["depth"], flags["weights"], flags["stages"], flags["rerank_depth"]),
    }
