"""Helpers that several test modules share."""

import itertools
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from wikkg.v1.kg_pb2 import Edge, Item
from wikkg_cli.launch.mesh import SERVICES, in_background
from wikkg_gateway.access.keys import Key, Role, editing

ROOT = Path(__file__).parents[1]
COLBERT = "colbert-ir/colbertv2.0"
WIKKG = [sys.executable, "-m", "wikkg_cli"]

_ports = itertools.count(12_000 + os.getpid() % 14 * 500)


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
    """It is below the ports that the system hands out, so no connection takes it meanwhile."""
    while True:
        address = "127.0.0.1", next(_ports)
        with suppress(OSError), socket.create_server(address):
            return f"127.0.0.1:{address[1]}"


def environment(**settings):
    return os.environ | {f"WIKKG_{name.upper()}": str(value) for name, value in settings.items()}


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.05)
    return result


def converters(parent=None):
    found = []
    for child in psutil.Process(parent).children():
        with suppress(psutil.NoSuchProcess):
            found += [child] * ("wikkg_formats.worker" in child.cmdline())
    return found


def mesh_tls(certificates):
    files = {"mesh_ca": "ca.crt", "mesh_cert": "tls.crt", "mesh_key": "tls.key"}
    return {setting: certificates / "mesh" / name for setting, name in files.items()}


def status_of(url):
    try:
        return httpx.get(url, trust_env=False).status_code
    except httpx.TransportError:
        return None


@contextmanager
def server(*arguments, env, log=None):
    """Run `wikkg serve` in its own process. `ready` waits for it, and `monitor` is its URL."""
    address = free_address()
    command = [*WIKKG, "serve", *arguments, "--metrics", address]
    process = subprocess.Popen(command, env=env, stderr=log)

    def is_ready():
        assert process.poll() is None, "the server has exited"
        return status_of(f"{process.monitor}/readyz") == 200

    process.monitor, process.ready = f"http://{address}", lambda: eventually(is_ready, 120)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


@contextmanager
def gateway(mesh, settings, home, **changed):
    """Run another gateway in front of the mesh's services, and give its addresses."""
    behind = {f"{name}_address": mesh.addresses[name] for name in SERVICES[:-1]}
    with in_background(
        settings.model_copy(update=behind | {"home": home} | changed), ["gateway"], public=True
    ) as running:
        yield running.addresses


def read_key(home, name, collections, filters=()):
    """Add a key to a home, and return its secret."""
    key, secret = Key.new(name, Role.READ, collections, filters)
    with editing(home / "keys.json") as keys:
        keys.append(key)
    return secret
