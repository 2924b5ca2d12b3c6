"""Who is calling, and whether they may. HTTP requests become gRPC calls, so this covers both."""

import logging
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, suppress
from contextvars import ContextVar
from typing import Any

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.descriptor_pb2 import MethodOptions

from wikkg.errors import FailedPrecondition, PermissionDenied, Unauthenticated, Unavailable
from wikkg.messages import parse_filters
from wikkg.v1.kg_pb2 import GetGlossaryRequest, GetGraphRequest
from wikkg_gateway.access.keys import EVERY_COLLECTION, Key, Role, hashed, keys_path, read_keys
from wikkg_runtime.rpc.interceptors import Handler
from wikkg_runtime.settings import Settings

log = logging.getLogger("wikkg.access")

_OWNER = Key(name="owner", role=Role.ADMIN, collections=[EVERY_COLLECTION], sha256=hashed(""))
_READS_NO_DOCUMENT = (GetGraphRequest, GetGlossaryRequest)
# It has no default, so a call that was never authenticated fails.
caller: ContextVar[Key] = ContextVar("caller")


def role_for(method: MethodDescriptor) -> Role:
    """A call that may change something needs a write key, or admin if that is not a collection."""
    if method.GetOptions().idempotency_level == MethodOptions.NO_SIDE_EFFECTS:
        return Role.READ
    return Role.WRITE if "collection" in method.input_type.fields_by_name else Role.ADMIN


def _narrow(request: Any, key: Key) -> None:
    """Add a key's filters to a request's own. A call that takes none is closed to it."""
    if hasattr(request, "filters"):
        request.filters.extend(parse_filters(key.filters))
    elif not isinstance(request, _READS_NO_DOCUMENT):
        raise PermissionDenied(
            "This call cannot be narrowed, so a key with a filter may not make it."
        )


class Access:
    """Keys are wanted from the moment that their file exists, and a change to it counts at once.

    A gateway that is `private` serves one command of someone who can read the home anyway.
    """

    def __init__(self, settings: Settings, *, private: bool) -> None:
        self._path = None if private else keys_path(settings)
        self._encoders = {"", "none", "splade", settings.dense_model, settings.splade_model}
        self._enforced = bool(self._path and settings.keys_file)
        self._keys: dict[str, Key] = {}
        self._version: tuple[int, ...] | None = None
        self._refresh()

    @property
    def enforced(self) -> bool:
        return self._enforced

    def authenticate(self, authorization: str) -> str:
        self._follow_keys()
        if not self._enforced:
            caller.set(_OWNER)
            return ""
        scheme, _, secret = authorization.strip().partition(" ")
        if scheme.lower() != "bearer" or not secret.strip():
            raise Unauthenticated(
                "This gateway needs an API key. Send `authorization: Bearer KEY`, or set "
                "WIKKG_API_KEY for a command."
            )
        if not (key := self._keys.get(hashed(secret.strip()))):
            raise Unauthenticated("The API key is unknown, or has been revoked. Use another.")
        caller.set(key)
        return f"key={key.name}"

    def confirm_caller(self) -> None:
        """Raise if the key that began this call would be refused now."""
        self._follow_keys()
        if self._enforced and self._keys.get((key := caller.get()).sha256) != key:
            raise Unauthenticated("The API key was revoked or changed during the call.")

    def guarded(self, method: MethodDescriptor, handler: Handler) -> Handler:
        """Return a handler that checks each request first, however many a call has."""
        role = role_for(method)

        async def each_checked(key: Key, requests: AsyncIterator[Any]) -> AsyncIterator[Any]:
            async for request in requests:
                self.confirm_caller()
                yield self._checked(key, request)

        async def while_allowed(replies: AsyncGenerator[Any, None]) -> AsyncIterator[Any]:
            async with aclosing(replies):
                async for reply in replies:
                    self.confirm_caller()
                    yield reply

        def check(request: Any) -> Any:
            if not (key := caller.get()).allows(role):
                raise PermissionDenied(
                    f"{method.name} needs a key with the role {role}, and this has {key.role}."
                )
            checked = each_checked if method.client_streaming else self._checked
            replies = handler(checked(key, request))
            return while_allowed(replies) if method.server_streaming else replies

        return check

    def _checked(self, key: Key, request: Any) -> Any:
        named = [getattr(request, "collection", ""), *getattr(request, "other_collections", ())]
        for collection in filter(None, named):
            if not key.reaches(collection):
                raise PermissionDenied(f"This key is not for the collection {collection!r}.")
        if key.filters:
            _narrow(request, key)
        if (encoders := getattr(request, "encoders", None)) and not key.allows(Role.ADMIN):
            models = {encoders.dense, encoders.sparse}
            if any(name.lower() != "none" for name in models - self._encoders):
                raise PermissionDenied(
                    "Naming an encoder makes the server download or open it, so it needs an admin "
                    'key. Any write key may use the server\'s own, or "none".'
                )
        return request

    def _follow_keys(self) -> None:
        try:
            self._refresh()
        except FailedPrecondition as error:
            log.error("%s", error)
            raise Unavailable("The gateway cannot read its keys. See its log.") from None

    def _refresh(self) -> None:
        if self._path is None:
            return
        version = None
        with suppress(FileNotFoundError, NotADirectoryError):
            status = self._path.stat()
            version = status.st_ino, status.st_mtime_ns, status.st_size
        # Once keys have been wanted, losing their file locks the door rather than opening it.
        self._enforced |= version is not None
        if self._enforced and (version is None or version != self._version):
            self._keys = {key.sha256: key for key in read_keys(self._path)}
            self._version = version
