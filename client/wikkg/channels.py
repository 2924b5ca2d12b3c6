"""How every channel connects: to which replicas, with which retries, and when over TLS."""

import importlib
import ipaddress
import json
import os
import pkgutil
from pathlib import Path

import grpc
from google.protobuf.descriptor_pb2 import MethodOptions

from wikkg import v1
from wikkg.errors import InvalidArgument

DEFAULT_ADDRESS = "127.0.0.1:50051"
KEEPALIVE_MS = 10_000

FilePath = str | os.PathLike[str]
Metadata = tuple[tuple[str, str], ...]

_SCHEMAS = [
    importlib.import_module(f"wikkg.v1.{module.name}")
    for module in pkgutil.iter_modules(v1.__path__)
    if module.name.endswith("_pb2")
]
_SAFE_CALLS = [
    {"service": service.full_name, "method": method.name}
    for module in _SCHEMAS
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
    if (level := method.GetOptions().idempotency_level) == MethodOptions.NO_SIDE_EFFECTS
    or (level == MethodOptions.IDEMPOTENT and not method.client_streaming)
]
_SERVICE_CONFIG = {
    "loadBalancingConfig": [{"round_robin": {}}],
    "methodConfig": [
        {
            "name": [*_SAFE_CALLS, {"service": "inference.GRPCInferenceService"}],
            "retryPolicy": {
                "maxAttempts": 3,
                "initialBackoff": "0.02s",
                "maxBackoff": "0.2s",
                "backoffMultiplier": 4,
                # A server that begins to drain cancels the calls that it has yet to pick up.
                "retryableStatusCodes": ["UNAVAILABLE", "CANCELLED"],
            },
        }
    ],
}

CHANNEL_OPTIONS = (
    ("grpc.service_config", json.dumps(_SERVICE_CONFIG)),
    ("grpc.service_config_disable_resolution", 1),
    # A request that does not fit this buffer is not retried, and the default is 256 KB.
    ("grpc.per_rpc_retry_buffer_size", 1 << 26),
    # Replies are bounded by the server's limits, and can pass gRPC's default of 4 MB.
    ("grpc.max_receive_message_length", -1),
    # gRPC's own back-off grows to two minutes, long after a restarted server is back.
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.dns_min_time_between_resolutions_ms", 2000),
    # An http_proxy variable meant for downloads must not carry users' documents off the machine.
    ("grpc.enable_http_proxy", 0),
)
# A machine that dies closes no connection, so only a ping finds that a call on it is lost.
KEEPALIVE_OPTIONS = (
    ("grpc.keepalive_time_ms", KEEPALIVE_MS),
    ("grpc.http2.ping_timeout_ms", KEEPALIVE_MS),
    ("grpc.http2.max_pings_without_data", 0),
)


def host_of(address: str) -> str:
    return address.rpartition(":")[0].strip("[]")


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def is_local(address: str) -> bool:
    """Say whether calls to an address, or to each of a list of them, stay on this machine."""
    return address.startswith("unix:") or all(is_loopback(host_of(a)) for a in _replicas(address))


def target(address: str) -> str:
    """Return gRPC's name for one address, or for the IP addresses of replicas, between commas."""
    replicas = _replicas(address)
    if len(replicas) == 1 or address.startswith("unix:"):
        return address
    try:
        (version,) = {ipaddress.ip_address(host_of(replica)).version for replica in replicas}
    except ValueError:
        raise InvalidArgument(
            "A list of replicas takes IP addresses of one version. "
            "For host names, use one name that resolves to all of them."
        ) from None
    return f"ipv{version}:{','.join(replicas)}"


def gateway_credentials(address: str, ca_file: FilePath | None) -> grpc.ChannelCredentials | None:
    """Use TLS beyond this machine, so that no key or question ever crosses a network in clear."""
    if address.startswith("unix:") or (is_local(address) and not ca_file):
        return None
    return grpc.ssl_channel_credentials(Path(ca_file).read_bytes() if ca_file else None)


def key_metadata(api_key: str | None) -> Metadata:
    key = (api_key or "").strip()
    if not (key.isascii() and key.isprintable()):  # gRPC's own error would quote it
        raise InvalidArgument("The API key has characters that no key has. Copy it again.")
    return (("authorization", f"Bearer {key}"),) if key else ()


def _replicas(address: str) -> list[str]:
    return [replica.strip() for replica in address.split(",")]
