"""What happens around every call: admission, validation, its deadline, errors and records."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from wikkg.errors import OWN_STATUS, WikKGError
from wikkg_runtime.observability import metrics, telemetry
from wikkg_runtime.rpc import deadlines
from wikkg_runtime.rpc.admission import Admission
from wikkg_runtime.rpc.channels import call_kind
from wikkg_runtime.rpc.validation import validate

log = logging.getLogger("wikkg.calls")

# A status travels in metadata, percent-encoded, and gRPC drops metadata past 8 KB.
_MAX_DETAILS_BYTES = 2000
# gRPC's retries are for a replica that is gone. One that answers has already retried what it could,
# and every caller above it trying three times over would multiply the load on a failing back end.
_NO_RETRY = ("grpc-retry-pushback-ms", "-1")
# Only the messages of these can quote a request.
_CALLERS_FAULTS = ("INVALID_ARGUMENT", "NOT_FOUND", "UNAUTHENTICATED", "PERMISSION_DENIED")

Context = grpc.aio.ServicerContext[Any, Any]
Handler = Callable[[Any], Any]
# Takes a call's `authorization` metadata, and raises or returns who is calling.
Authenticate = Callable[[str], str]


@dataclass(frozen=True)
class Handling:
    service: str
    admission: Admission
    authenticate: Authenticate | None
    log_user_text: bool

    def rpc_handler(
        self, method: MethodDescriptor, handler: Handler
    ) -> "grpc.RpcMethodHandler[Any, Any]":
        def start(request: Any) -> Any:
            if method.client_streaming:
                return handler(_each_checked(request))
            validate(request)
            return handler(request)

        async def unary(request: Any, context: Context) -> Any:
            async with self._call(method, context):
                return await start(request)

        async def stream(request: Any, context: Context) -> AsyncIterator[Any]:
            async with self._call(method, context), aclosing(start(request)) as replies:
                async for reply in replies:
                    yield reply

        make = getattr(grpc, f"{call_kind(method)}_rpc_method_handler")
        made: grpc.RpcMethodHandler[Any, Any] = make(
            stream if method.server_streaming else unary,
            request_deserializer=GetMessageClass(method.input_type).FromString,
            response_serializer=GetMessageClass(method.output_type).SerializeToString,
        )
        return made

    @asynccontextmanager
    async def _call(self, method: MethodDescriptor, context: Context) -> AsyncIterator[None]:
        telemetry.serving.set(self.service)
        deadlines.begin(context.time_remaining())
        trailer = (telemetry.TRACE_ID_HEADER, telemetry.trace_id())
        began, code, remark = time.perf_counter(), grpc.StatusCode.OK, ""
        try:
            if self.authenticate:
                metadata = dict[str, Any](context.invocation_metadata() or ())
                remark = self.authenticate(metadata.get("authorization", ""))
            with self.admission.place(), metrics.IN_FLIGHT.labels(self.service).track_inprogress():
                yield
            context.set_trailing_metadata((trailer,))
        except (asyncio.CancelledError, GeneratorExit):
            late = (left := deadlines.remaining()) is not None and left < 0.01
            code = grpc.StatusCode.DEADLINE_EXCEEDED if late else grpc.StatusCode.CANCELLED
            raise
        except Exception as error:
            if not isinstance(error, WikKGError):
                log.error("%s failed", method.full_name, exc_info=error)
                error = WikKGError(
                    f"The {self.service} failed with {type(error).__name__}. See its log."
                )
            code, details = error.code, _one_line(error)
            if self.log_user_text or code.name not in _CALLERS_FAULTS:
                remark = f"{remark} {details}"
            await context.abort(code, details, (OWN_STATUS, _NO_RETRY, trailer))
        finally:
            self.record(method, code, time.perf_counter() - began, remark)

    def record(
        self, method: MethodDescriptor, code: grpc.StatusCode, seconds: float, remark: str = ""
    ) -> None:
        metrics.CALLS.labels(self.service, method.name, code.name).inc()
        metrics.CALL_SECONDS.labels(self.service, method.name).observe(seconds)
        routine = code == grpc.StatusCode.OK and not self.authenticate
        line = f"{self.service} {method.name} {code.name} {seconds * 1000:.0f} ms {remark.strip()}"
        log.log(logging.DEBUG if routine else logging.INFO, "%s", line.rstrip())


async def _each_checked(requests: AsyncIterator[Message]) -> AsyncIterator[Message]:
    async for request in requests:
        validate(request)
        yield request


def _one_line(error: Exception) -> str:
    encoded = " ".join(str(error).split()).encode(errors="replace")
    return encoded[:_MAX_DETAILS_BYTES].decode(errors="ignore")
