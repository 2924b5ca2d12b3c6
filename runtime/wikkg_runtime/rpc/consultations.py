"""One call that carries a series of questions, each of which may depend on the last answer.

A question and its answer have the same name in their messages' oneofs, and so has the method that
answers it.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from typing import Any

import grpc
from google.protobuf.message import Message

from wikkg.errors import WikKGError


async def answer_each(
    servicer: object, requests: AsyncIterator[Any], reply: Callable[..., Message]
) -> AsyncIterator[Any]:
    async for request in requests:
        name = request.WhichOneof("question")
        yield reply(**{name: await getattr(servicer, name)(getattr(request, name))})


class Consultation:
    """The caller's side. The call begins with its first question."""

    def __init__(self, method: Callable[..., Any], request: Callable[..., Message]) -> None:
        self._method, self._request = method, request
        self._questions: asyncio.Queue[Message | None] = asyncio.Queue()
        self._call: Any = None

    async def __aenter__(self) -> "Consultation":
        return self

    async def __aexit__(self, _: object, failure: BaseException | None, __: object) -> None:
        if self._call is not None:
            try:
                # A stream that is only cancelled never ends its span, which breaks the trace.
                if not failure or isinstance(failure, WikKGError):
                    await self._end()
            finally:
                self._abandon()

    async def ask(self, name: str, question: Message) -> Any:
        is_under_way = self._call is not None
        if not is_under_way:
            self._questions = asyncio.Queue()
            self._call = self._method(_until_ended(self._questions))
            self._answers = aiter(self._call)
        self._questions.put_nowait(self._request(**{name: question}))
        try:
            return getattr(await anext(self._answers), name)
        except WikKGError as error:
            self._abandon()
            # gRPC tries another replica only until a call's first answer.
            if is_under_way and isinstance(error.__cause__, grpc.RpcError):
                return await self.ask(name, question)
            raise

    async def _end(self) -> None:
        self._questions.put_nowait(None)
        try:
            await anext(self._answers, None)
        except WikKGError:
            return  # every question has been answered

    def _abandon(self) -> None:
        self._questions.put_nowait(None)
        self._call.cancel()
        self._call = None


async def _until_ended(questions: asyncio.Queue[Message | None]) -> AsyncIterator[Message]:
    while (question := await questions.get()) is not None:
        yield question
