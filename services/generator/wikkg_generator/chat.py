"""Streams a reply from a server with OpenAI's chat API, such as vLLM, Ollama or llama.cpp."""

import json
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager

import httpx

from wikkg.errors import FailedPrecondition, Unavailable
from wikkg_runtime.settings import Settings, revealed

_CONNECT_SECONDS = 5


class Chat:
    def __init__(self, url: str, settings: Settings) -> None:
        key = revealed(settings.llm_api_key)
        self._where, self._model = f"The LLM server at {url}", settings.llm_model
        self._max_tokens = settings.llm_max_tokens
        self._http = httpx.AsyncClient(
            base_url=url,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            # The call's own deadline bounds the rest.
            timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
            # A proxy that is set for the internet should not be handed a user's passages.
            trust_env=False,
            verify=httpx.create_ssl_context(),
        )

    async def close(self) -> None:
        await self._http.aclose()

    async def probe(self) -> None:
        with self._explained():
            if (status := (await self._http.get("models")).status_code) in (401, 403, 503):
                raise self._refusal(status)

    async def reply(self, prompt: str) -> AsyncGenerator[str, None]:
        body = {
            "model": self._model,
            "messages": [{"role": "user", "content": prompt}],
            "temperature": 0,
            "max_tokens": self._max_tokens,
            "stream": True,
        }
        with self._explained():
            async with self._http.stream("POST", "chat/completions", json=body) as response:
                if response.status_code != 200:
                    raise self._refusal(response.status_code)
                async for line in response.aiter_lines():
                    data = line.removeprefix("data:").strip()
                    if not line.startswith("data:") or data == "[DONE]":
                        continue
                    for choice in json.loads(data)["choices"]:
                        if text := choice["delta"].get("content"):
                            yield text
                        if choice.get("finish_reason"):
                            return
        raise Unavailable(f"{self._where} stopped before its answer ended. See its log.")

    def _refusal(self, status: int) -> Exception:
        """Its own message could quote the prompt, and so a user's text."""
        if status == 429 or status >= 500:
            return Unavailable(f"{self._where} failed with HTTP {status}. See its log.")
        advice = {
            401: "Check llm_api_key.",
            403: "Check llm_api_key.",
            404: "Check llm_model, and that llm_url ends as its API does, usually in /v1.",
        }.get(status, "Check llm_model, and that its context holds 2,500 tokens.")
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
