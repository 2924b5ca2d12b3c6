"""The second stage of indexing, in which passages get their vectors."""

from wikkg import Client
from wikkg_cli.terminal import counted, meter, notice


def encode_with_progress(client: Client, name: str) -> None:
    if waiting := client.get_collection(name).unencoded:
        notice(
            f"All is searchable by its words. Encoding {counted(waiting, 'passage')}, to search by "
            "meaning too. Stopping now loses nothing."
        )
    with meter("Encoding", "passages") as progress:
        client.encode(
            name, on_progress=lambda done, total: progress.show(done, done / max(1, total))
        )


def tell_of_backlog(client: Client, name: str) -> None:
    if waiting := client.get_collection(name).unencoded:
        notice(
            f"All is searchable by its words, with {counted(waiting, 'passage')} still to encode. "
            f"A server does that by itself, and `wikkg collection encode {name}` does it now."
        )
