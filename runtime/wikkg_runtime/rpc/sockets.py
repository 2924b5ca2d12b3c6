"""Binds sockets. Beyond loopback, only for a server that checks its callers."""

import socket

from wikkg.channels import host_of, is_loopback
from wikkg.errors import FailedPrecondition, InvalidArgument


def listen(address: str, lacking: str | None) -> socket.socket:
    """Bind a TCP socket, or say why not. `lacking` names the credentials that are not set."""
    if "," in address:
        raise InvalidArgument(f"Cannot listen on a list, {address}. Give this replica's --grpc.")
    host = host_of(address)
    if lacking and not is_loopback(host):
        raise InvalidArgument(
            f"Cannot listen on {address}: beyond loopback, a server needs {lacking}. "
            "Set that up, or use 127.0.0.1."
        )
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        host = "127.0.0.1" if host == "localhost" else host
        server = socket.create_server((host, int(address.rpartition(":")[2])), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0].lower()
        raise FailedPrecondition(
            f"Cannot listen on {address}: {cause}. Stop what listens there, or choose another port."
        ) from None
    # Connections inherit it. Without it, a reply's body waits 40 ms behind its headers.
    server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return server
