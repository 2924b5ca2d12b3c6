"""`wikkg eval`."""

from pathlib import Path
from typing import Annotated

import typer

from wikkg_cli.commands.options import Address, Collection, Profile
from wikkg_cli.commands.tuning import Depth, RerankDepth, Stages, Weights, listed, tuning


def evaluate(
    dataset: Annotated[
        str,
        typer.Argument(
            help="A BEIR folder, questions (JSON Lines, CSV, TREC topics) or an ir_datasets name."
        ),
    ],
    collection: Collection = "default",
    split: Annotated[
        str, typer.Option(metavar="NAME", help="The split of a BEIR folder.")
    ] = "test",
    qrels: Annotated[Path | None, typer.Option(metavar="FILE", help="TREC judgements.")] = None,
    ablate: Annotated[bool, typer.Option("--ablate", help="Run each of our stages.")] = False,
    baselines: Annotated[
        bool, typer.Option("--baselines", help="Run rag, hyde, replug, paper and default.")
    ] = False,
    systems: Annotated[
        str,
        typer.Option(
            metavar="LIST",
            help="Any of bm25, splade, colbert, dense, hybrid, expansion, expansion-no-nli, hops, "
            "default, paper, reader, delft, rag, hyde and replug.",
        ),
    ] = "",
    baseline: Annotated[
        str | None, typer.Option(metavar="SYSTEM", help="What the others are tested against.")
    ] = None,
    measure: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="An ir_measures name, such as R@20.")
    ] = None,
    top_k: Annotated[
        int, typer.Option("--top-k", "-k", metavar="N", min=1, help="The runs' depth.")
    ] = 100,
    rerank: Annotated[
        Path | None, typer.Option(metavar="RUN", help="Rank only this TREC run's documents.")
    ] = None,
    depth: Depth = None,
    weights: Weights = "",
    stages: Stages = "",
    rerank_depth: RerankDepth = None,
    no_answers: Annotated[
        bool, typer.Option("--no-answers", help="Search only, which is quicker.")
    ] = False,
    skip: Annotated[
        int, typer.Option(metavar="N", min=0, help="Leave out the first questions.")
    ] = 0,
    limit: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="The most questions.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Default: wikkg-eval/DATASET.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
    profile: Profile = None,
    address: Address = None,
) -> None:
    """Measure search, answers and linking on a data set."""
    import json
    from dataclasses import asdict

    from wikkg_cli.evaluation import experiment, report
    from wikkg_cli.evaluation.systems import RIVALS
    from wikkg_cli.launch.connection import connect, prepare

    wanted = experiment.Experiment(
        dataset=dataset,
        collection=collection,
        split=split,
        qrels=qrels,
        systems=[*(RIVALS if baselines else ()), *listed(systems)],
        ablate=ablate,
        baseline=baseline,
        measures=measure or (),
        top_k=top_k,
        rerank=rerank,
        tuning=tuning(depth, weights, stages, rerank_depth),
        answers=not no_answers,
        skip=skip,
        limit=limit,
        out=out,
    )
    settings = prepare(address, profile, answering=not no_answers)
    with connect(settings) as client:
        result = experiment.evaluate(client, settings, wanted)
    if as_json:
        print(json.dumps(asdict(result)))
    else:
        report.show(result)
