"""The kinds of error, each with its gRPC status. Servers and callers raise the same classes."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar, cast

import grpc

# Trailing metadata that tells a status that WikKG wrote from one that the transport made up.
OWN_STATUS = ("wikkg-error", "1")


class WikKGError(Exception):
    """Any failure. Its text is one line that gives the cause and the way out."""

    code: ClassVar[grpc.StatusCode] = grpc.StatusCode.INTERNAL


class InvalidArgument(WikKGError):
    """The request is wrong, whatever is stored."""

    code = grpc.StatusCode.INVALID_ARGUMENT


class NotFound(WikKGError):
    """There is no such collection, document or file."""

    code = grpc.StatusCode.NOT_FOUND


class FailedPrecondition(WikKGError):
    """Something has to be put right first, such as a missing model or a store that is too new."""

    code = grpc.StatusCode.FAILED_PRECONDITION


class Unauthenticated(WikKGError):
    """The gateway wants an API key, and got none or an unknown one."""

    code = grpc.StatusCode.UNAUTHENTICATED


class PermissionDenied(WikKGError):
    """The key is known, and does not allow this."""

    code = grpc.StatusCode.PERMISSION_DENIED


class ResourceExhausted(WikKGError):
    """A service has all the calls that it takes, a message is too large, or the disk is full."""

    code = grpc.StatusCode.RESOURCE_EXHAUSTED


class Unavailable(WikKGError):
    """A service, store or hub cannot be had just now. The same call may work later."""

    code = grpc.StatusCode.UNAVAILABLE


class DeadlineExceeded(WikKGError):
    """The call ran out of time."""

    code = grpc.StatusCode.DEADLINE_EXCEEDED


_BY_CODE = {kind.code: kind for kind in WikKGError.__subclasses__()}


def error_for(code: grpc.StatusCode) -> type[WikKGError]:
    return _BY_CODE.get(code, WikKGError)


@contextmanager
def calling(service: str, address: str) -> Iterator[None]:
    """Turn a failed call to `service` into the matching WikKGError."""
    try:
        yield
    except grpc.RpcError as error:
        call = cast("grpc.Call", error)
        kind, details = error_for(call.code()), call.details()
        if any(tuple(entry) == OWN_STATUS for entry in call.trailing_metadata() or ()):
            raise kind(details) from None
        if kind is Unavailable and "handshake" in str(details).lower():
            details = f"at {address} failed the TLS handshake. Check both sides' certificates."
        elif kind is Unavailable:
            details = f"cannot be reached at {address}. Check that `wikkg serve` runs it there."
        elif kind is DeadlineExceeded:
            details = "did not reply in time. Allow a longer timeout."
        elif kind is ResourceExhausted:
            details = f"refused a message: {details}. Send less at once, or raise max_document_mb."
        else:
            details = f"at {address} failed with {call.code().name}: {details}"
        raise kind(f"The {service} {details}") from error
