"""Streams a reply from a server with OpenAI's chat API, such as vLLM, Ollama or llama.cpp."""

import asyncio
import json
import re
import time
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager

import httpx

from wikkg.errors import FailedPrecondition, Unavailable
from wikkg_runtime.rpc.retry_after import retry_after
from wikkg_runtime.settings import Settings, revealed

_CONNECT_SECONDS = 5
_BACKOFF_SECONDS, _LONGEST_WAIT_SECONDS = (1, 2, 4), 60
_PROBE_SECONDS, _PROBE_AFTER_FAULT_SECONDS = 60, 10
_CUT_SHORT = {
    "length": "ran out of tokens before its answer ended. Raise llm_max_tokens, or its context.",
    "content_filter": "withheld part of its answer. See its content filter.",
}


class CutShort(FailedPrecondition):
    """The LLM did not finish, and what it wrote may lack a condition or part of a list."""


class ChatClient:
    def __init__(self, url: str, settings: Settings) -> None:
        key = revealed(settings.llm_api_key)
        self._where, self._model = f"The LLM server at {url}", settings.llm_model
        self._options = {"temperature": 0, "max_tokens": settings.llm_max_tokens}
        self._fault: Exception | None = None
        self._next_probe = 0.0
        self._http = httpx.AsyncClient(
            base_url=url,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            # The call's own deadline bounds the rest.
            timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
            # A proxy that is set for the internet should not be handed a user's passages.
            trust_env=False,
            verify=httpx.create_ssl_context(),
        )

    async def aclose(self) -> None:
        await self._http.aclose()

    async def probe(self) -> None:
        """Readiness is checked every second, and a server may count or bill each request."""
        if time.monotonic() >= self._next_probe:
            try:
                with self._explained():
                    status = (await self._http.get("models")).status_code
                self._fault = self._refusal(status) if status in (401, 403, 503) else None
            except Unavailable as fault:
                self._fault = fault
            pause = _PROBE_AFTER_FAULT_SECONDS if self._fault else _PROBE_SECONDS
            self._next_probe = time.monotonic() + pause
        if self._fault:
            raise self._fault.with_traceback(None)

    async def reply(self, prompt: str) -> AsyncGenerator[str, None]:
        """Yield what is written. If that is not the whole answer, raise CutShort after it."""
        with self._explained():
            async with aclosing(await self._accepted(prompt)) as response:
                async for line in response.aiter_lines():
                    data = line.removeprefix("data:").strip()
                    if not line.startswith("data:") or data == "[DONE]":
                        continue
                    for choice in json.loads(data)["choices"]:
                        # Azure's content filter reports in chunks that have no delta.
                        if text := (choice.get("delta") or {}).get("content"):
                            yield text
                        if (reason := choice.get("finish_reason")) in _CUT_SHORT:
                            raise CutShort(f"{self._where} {_CUT_SHORT[reason]}")
                        if reason:
                            return
        raise Unavailable(f"{self._where} stopped before its answer ended. See its log.")

    async def _accepted(self, prompt: str) -> httpx.Response:
        backoffs = list(_BACKOFF_SECONDS)
        while True:
            options, messages = self._options, [{"role": "user", "content": prompt}]
            body = {"model": self._model, "messages": messages, "stream": True, **options}
            request = self._http.build_request("POST", "chat/completions", json=body)
            response = await self._http.send(request, stream=True)
            if (status := response.status_code) == 200:
                return response
            complaint = (await response.aread()).decode(errors="replace")
            if status == 400 and (adapted := _adapted(options, complaint)) != options:
                self._options = adapted
            elif status == 429 and backoffs:
                if (wait := retry_after(response.headers, backoffs.pop(0))) > _LONGEST_WAIT_SECONDS:
                    raise self._refusal(status)
                await asyncio.sleep(wait)
            else:
                raise self._refusal(status)

    def _refusal(self, status: int) -> Exception:
        """Its own message could quote the prompt, and so a user's text."""
        if status == 429 or status >= 500:
            return Unavailable(f"{self._where} failed with HTTP {status}. See its log.")
        advice = {
            401: "Check llm_api_key.",
            403: "Check llm_api_key.",
            404: "Check llm_model, and that llm_url ends as its API does, usually in /v1.",
        }.get(status, "Check llm_model, and that its context holds 8,000 tokens.")
        return FailedPrecondition(f"{self._where} refused with HTTP {status}. {advice}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except httpx.HTTPError:
            raise Unavailable(f"{self._where} cannot be reached. Check that it runs.") from None
        except (ValueError, KeyError, TypeError, AttributeError):
            raise Unavailable(
                f"{self._where} sent something that is no answer. See its log."
            ) from None


def _adapted(options: dict[str, int], complaint: str) -> dict[str, int]:
    """OpenAI's reasoning models refuse two options, of which other servers know no other form."""
    adapted = dict(options)
    if "max_tokens" in adapted and "max_completion_tokens" in complaint:
        adapted["max_completion_tokens"] = adapted.pop("max_tokens")
    if re.search(r"""['"`]temperature['"`]""", complaint):
        adapted.pop("temperature", None)
    return adapted
