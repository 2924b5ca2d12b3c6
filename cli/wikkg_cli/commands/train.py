"""`wikkg train ...`."""

from pathlib import Path
from typing import Annotated

import typer

from wikkg_cli.commands.options import Address, Collection

app = typer.Typer(help="Train on your own questions and answers.", no_args_is_help=True)


@app.command()
def delft(
    files: Annotated[
        list[str],
        typer.Argument(help="Questions with answers (JSON Lines, CSV): FILE or COLLECTION=FILE."),
    ],
    collection: Collection = "default",
    dev: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="Questions to measure on. Default: a tenth of the rest."),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where the weights go.")] = Path(
        "delft.safetensors"
    ),
    limit: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Train on a sample of each file.")
    ] = None,
    epochs: Annotated[int, typer.Option(metavar="N", min=1, help="Passes over them.")] = 8,
    seed: Annotated[int, typer.Option(metavar="N", min=0, max=2**32, help="The random seed.")] = 0,
    from_scratch: Annotated[
        bool, typer.Option("--from-scratch", help="Do not start from the weights in use.")
    ] = False,
    cache: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep the evidence here for later runs.")
    ] = None,
    address: Address = None,
) -> None:
    """Train DELFT. Run it again to resume."""
    from wikkg_cli.launch.connection import connect, prepare
    from wikkg_cli.train import Training, make_plan, train_delft

    training = Training(files, dev or (), collection, out, limit, epochs, seed, from_scratch, cache)
    settings = prepare(address)
    plan = make_plan(settings, training)
    with connect(settings) as client:
        train_delft(client, settings, training, plan)
