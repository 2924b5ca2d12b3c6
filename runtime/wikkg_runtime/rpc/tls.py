"""Certificates: the gateway's for its callers, and the mesh's, which services show each other."""

import ssl
from pathlib import Path

import grpc

from wikkg.errors import InvalidArgument
from wikkg_runtime.settings import Settings

# Replicas come and go under many addresses, so every mesh certificate bears this one name.
MESH_NAME = "wikkg-mesh"


def gateway_server(settings: Settings) -> grpc.ServerCredentials | None:
    if not (files := _files(settings, "tls_cert", "tls_key")):
        return None
    certificate, key = files
    return grpc.ssl_server_credentials([(key, certificate)])


def mesh_server(settings: Settings) -> grpc.ServerCredentials | None:
    if not (files := _files(settings, "mesh_cert", "mesh_key", "mesh_ca")):
        return None
    certificate, key, authority = files
    return grpc.ssl_server_credentials([(key, certificate)], authority, require_client_auth=True)


def mesh_client(settings: Settings) -> grpc.ChannelCredentials | None:
    if not (files := _files(settings, "mesh_cert", "mesh_key", "mesh_ca")):
        return None
    certificate, key, authority = files
    return grpc.ssl_channel_credentials(authority, key, certificate)


def _files(settings: Settings, *names: str) -> list[bytes] | None:
    """Read a certificate, its key and perhaps an authority. gRPC would not say what is wrong."""
    paths: list[Path] = [getattr(settings, name) for name in names]
    if not any(paths):
        return None
    together = ", ".join(names)
    if not all(paths):
        raise InvalidArgument(f"The settings {together} go together. Give all of them.")
    try:
        contents = [path.read_bytes() for path in paths]
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(paths[0], paths[1], password="")
        for authority in paths[2:]:
            context.load_verify_locations(authority)
    except ssl.SSLError:
        raise InvalidArgument(
            f"Cannot use {together}. They must be PEM files, and the key must be the "
            "certificate's own, with no passphrase."
        ) from None
    except OSError as error:
        raise InvalidArgument(f"Cannot read {error.filename}: {error.strerror}.") from None
    return contents
