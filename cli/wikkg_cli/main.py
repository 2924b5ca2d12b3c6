"""The entry point: the commands, and how failures reach the user."""

import atexit
import gc
import io
import os
import sys

import typer

from wikkg_cli.commands import (
    collections,
    demo,
    documents,
    evaluate,
    graph,
    keys,
    options,
    questions,
    serve,
    train,
)
from wikkg_cli.launch.signals import unwind_on_termination

app = typer.Typer(
    help="Answers questions over your own documents, with citations.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    demo.demo,
    documents.index,
    questions.ask,
    questions.chat,
    questions.search,
    questions.link,
    documents.delete,
    serve.serve,
    serve.mcp,
):
    app.command()(command)
app.command("eval")(evaluate.evaluate)
app.add_typer(collections.app, name="collection")
app.add_typer(documents.app, name="document")
app.add_typer(graph.app, name="kg")
app.add_typer(keys.app, name="key")
app.add_typer(train.app, name="train")
for group in (app, collections.app, documents.app, graph.app, keys.app, train.app):
    for registered in group.registered_commands:
        registered.cls = options.Command

_ENVIRONMENT = {
    # NumPy's threads would spin after each small product, on the cores that torch needs.
    "OPENBLAS_NUM_THREADS": "1",
    # Libraries that write to standard error on their own.
    "GRPC_VERBOSITY": "NONE",
    "GRPC_ENABLE_FORK_SUPPORT": "0",
    "HF_HUB_VERBOSITY": "error",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}


def tune_interpreter() -> None:
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    # A search gives up the GIL hundreds of times. Beside a busy thread, each would cost 5 ms.
    sys.setswitchinterval(0.0002)
    # What imports make lives for ever, and is not worth searching for cycles.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def main() -> None:
    tune_interpreter()
    unwind_on_termination()
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal may lack a document's letters
    try:
        # Bytes that are not UTF-8 arrive as surrogates, which no message can carry.
        for argument in sys.argv[1:]:
            if argument != argument.encode(errors="replace").decode():
                print(f"error: The argument {argument!r} is not UTF-8. Retype it.", file=sys.stderr)
                sys.exit(2)
        app(prog_name="wikkg")
    except Exception as error:
        from wikkg.errors import InvalidArgument, WikKGError
        from wikkg_cli.terminal import notice

        if not isinstance(error, WikKGError | OSError):
            raise
        notice(f"error: {error}")
        sys.exit(2 if isinstance(error, InvalidArgument) else 1)
