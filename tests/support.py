"""Helpers that several test modules share."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import grpc

from wikkg.v1.kg_pb2 import Edge, Item

ROOT = Path(__file__).parents[1]
COLBERT = "colbert-ir/colbertv2.0"
WIKKG = [sys.executable, "-m", "wikkg_cli"]


def item(number, label, description="", aliases=(), edges=(), **fields):
    edges = [Edge(relation=relation, target=f"Q{target}") for relation, target in edges]
    return Item(
        id=f"Q{number}",
        label=label,
        description=description,
        aliases=aliases,
        edges=edges,
        **fields,
    )


def ids(reply):
    return [hit.document_id for hit in reply.hits]


def ranking(reply):
    return [(hit.passage_id, hit.text, hit.score) for hit in reply.hits]


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


def environment(**settings):
    return os.environ | {f"WIKKG_{name.upper()}": str(value) for name, value in settings.items()}


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.05)
    return result


@contextmanager
def server(*arguments, address, env):
    """Run `wikkg serve` in its own process, until it listens at `address`."""
    process = subprocess.Popen([*WIKKG, "serve", *arguments], env=env)
    try:
        with grpc.insecure_channel(address, [("grpc.max_reconnect_backoff_ms", 200)]) as channel:
            grpc.channel_ready_future(channel).result(timeout=120)
        yield process
    finally:
        process.terminate()
        process.wait()
