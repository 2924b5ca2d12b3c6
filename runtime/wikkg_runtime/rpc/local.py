"""Calls to a service of the same process, which skip the socket and nothing else.

A request is still copied, validated, admitted, timed, traced and held to its deadline.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import aclosing, contextmanager
from functools import partial
from typing import Any, NoReturn

import grpc
from opentelemetry.trace import SpanKind

from wikkg.errors import DeadlineExceeded, error_for
from wikkg_runtime.observability.telemetry import tracer
from wikkg_runtime.rpc import deadlines

Handlers = Mapping[str, Any]

_served: dict[tuple[asyncio.AbstractEventLoop, str], Handlers] = {}


@contextmanager
def offered(address: str, handlers: Handlers) -> Iterator[None]:
    """`handlers` has gRPC's method handlers, by their paths."""
    _served[key := (asyncio.get_running_loop(), address)] = handlers
    try:
        yield
    finally:
        del _served[key]


def nearby(service: str, address: str, channel: grpc.aio.Channel) -> Any:
    """Return a channel that calls the service directly if this event loop serves it."""
    handlers = _served.get((asyncio.get_running_loop(), address))
    return _LocalChannel(service, handlers, channel) if handlers else channel


class _Context:
    """As much of gRPC's context as our handlers use."""

    time_remaining = staticmethod(deadlines.remaining)

    def set_trailing_metadata(self, metadata: object) -> None:
        pass

    async def abort(self, code: grpc.StatusCode, details: str, metadata: object) -> NoReturn:
        raise error_for(code)(details) from None


class _LocalChannel:
    def __init__(self, service: str, handlers: Handlers, channel: grpc.aio.Channel) -> None:
        self._service, self._handlers, self._channel = service, handlers, channel
        for kind in ("unary_unary", "unary_stream", "stream_stream"):
            setattr(self, kind, partial(self._method, kind))

    async def __aenter__(self) -> "_LocalChannel":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._channel.close()

    def _method(self, kind: str, path: str, **codecs: Any) -> Any:
        if not (handler := self._handlers.get(path)):  # such as that for health
            return getattr(self._channel, kind)(path, **codecs)
        serve = partial(getattr(handler, kind), context=_Context())
        if kind == "unary_unary":
            return lambda request: asyncio.create_task(self._run(path, serve, _copy(request)))
        copy = _copies if kind == "stream_stream" else _copy
        return lambda request: _Stream(partial(self._run, path), serve, copy(request))

    async def _run(self, path: str, work: Callable[[Any], Any], request: Any) -> Any:
        """It has a task of its own, so what the service sets in its context stays there."""
        try:
            with tracer.start_as_current_span(path, kind=SpanKind.SERVER):
                async with asyncio.timeout(deadlines.remaining()):
                    return await work(request)
        except TimeoutError:
            message = f"The {self._service} did not reply in time. Allow a longer timeout."
            raise DeadlineExceeded(message) from None


class _Stream:
    def __init__(self, run: Callable[..., Any], serve: Callable[[Any], Any], request: Any) -> None:
        self._replies: asyncio.Queue[Any] = asyncio.Queue()
        self._task = asyncio.create_task(run(partial(self._pass_on, serve), request))
        self._task.add_done_callback(self._end)

    def cancel(self) -> None:
        self._task.cancel()

    async def __aiter__(self) -> AsyncIterator[Any]:
        while (reply := await self._replies.get()) is not None:
            self._replies.task_done()
            yield reply
        await self._task

    async def _pass_on(self, serve: Callable[[Any], Any], request: Any) -> None:
        async with aclosing(serve(request)) as replies:
            async for reply in replies:
                self._replies.put_nowait(reply)
                await self._replies.join()  # a caller that does not listen holds the work up

    def _end(self, task: asyncio.Task[None]) -> None:
        self._replies.put_nowait(None)
        if not task.cancelled():
            task.exception()  # it is no fault if the caller has gone, and never reads it


def _copy(message: Any) -> Any:
    copy = type(message)()
    copy.CopyFrom(message)
    return copy


async def _copies(messages: AsyncIterator[Any]) -> AsyncIterator[Any]:
    async for message in messages:
        yield _copy(message)
