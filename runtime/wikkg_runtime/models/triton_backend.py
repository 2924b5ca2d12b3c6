"""What Triton's Python back end runs: the in-process hosts, on the batches that Triton forms."""

import asyncio
import json
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import triton_python_backend_utils as backend
from numpy.typing import NDArray

from wikkg.errors import WikKGError
from wikkg_runtime.models import Models
from wikkg_runtime.models.protocols import Written
from wikkg_runtime.settings import load_settings

if TYPE_CHECKING:
    from wikkg_runtime.models.seq2seq import Seq2Seq

Outputs = dict[str, NDArray[Any]]

_CANCELLATION_CHECK_SECONDS = 0.05


class _Model:
    def initialize(self, arguments: dict[str, str]) -> None:
        self._models = Models(load_settings().model_copy(update={"triton_address": None}))

    def execute(self, requests: Sequence[Any]) -> list[Any]:
        try:
            outputs = asyncio.run(self._unless_cancelled(requests))
        except asyncio.CancelledError:
            failure = backend.TritonError("Cancelled.", backend.TritonError.CANCELLED)
        except WikKGError as error:
            failure = backend.TritonError(str(error))
        else:
            return [
                backend.InferenceResponse([backend.Tensor(*entry) for entry in output.items()])
                for output in outputs
            ]
        return [backend.InferenceResponse(error=failure) for _ in requests]

    async def _unless_cancelled(self, requests: Sequence[Any]) -> list[Outputs]:
        work = asyncio.ensure_future(self.run(requests))
        while not (await asyncio.wait([work], timeout=_CANCELLATION_CHECK_SECONDS))[0]:
            if all(request.is_cancelled() for request in requests):
                work.cancel()
        return work.result()

    async def run(self, requests: Sequence[Any]) -> list[Outputs]:
        raise NotImplementedError


class NliBackend(_Model):
    def initialize(self, arguments: dict[str, str]) -> None:
        super().initialize(arguments)
        self._host = asyncio.run(self._models.nli())

    async def run(self, requests: Sequence[Any]) -> list[Outputs]:
        asked = [
            list(zip(_texts(request, "premise"), _texts(request, "hypothesis"), strict=True))
            for request in requests
        ]
        verdicts = iter(await self._host.judge([pair for pairs in asked for pair in pairs]))
        return [
            {"verdict": np.array(list(islice(verdicts, len(pairs))), np.float32)} for pairs in asked
        ]


class RerankerBackend(_Model):
    def initialize(self, arguments: dict[str, str]) -> None:
        super().initialize(arguments)
        self._host = asyncio.run(self._models.reranker())

    async def run(self, requests: Sequence[Any]) -> list[Outputs]:
        host, outputs = self._host, []
        for request in requests:
            logits = await host.relevance(_texts(request, "query")[0], _texts(request, "passage"))
            outputs.append({"relevance": logits[:, None]})
        return outputs


class ReaderBackend(_Model):
    def initialize(self, arguments: dict[str, str]) -> None:
        super().initialize(arguments)
        self._host = asyncio.run(self._models.reader())

    async def run(self, requests: Sequence[Any]) -> list[Outputs]:
        outputs = []
        for request in requests:
            passages = zip(_texts(request, "subject"), _texts(request, "passage"), strict=True)
            readings = await self._host.read(_texts(request, "question")[0], [*passages])
            outputs.append({"reading": np.array(readings, np.float32)})
        return outputs


class DenseBackend(_Model):
    """Each collection has a model of its own, so a request names one."""

    async def run(self, requests: Sequence[Any]) -> list[Outputs]:
        return [await self._run(request) for request in requests]

    async def _run(self, request: Any) -> Outputs:
        (name,) = _texts(request, "name")
        host: Any = await self._models.dense(name)
        if host.late_interaction:
            raise WikKGError(f"{name} is a ColBERT. Take it out of triton_encoders.")
        if queries := _texts(request, "query"):
            return {"vector": await host.encode_query(queries[0])}
        if passages := _texts(request, "passage"):
            return {"vector": np.concatenate(await host.encode_passages(passages))}
        described = {"definition": host.tokenizer.to_str(), "passage_tokens": host.passage_tokens}
        return {"tokenizer": _column([json.dumps(described)])}


class GeneratorBackend(_Model):
    def initialize(self, arguments: dict[str, str]) -> None:
        super().initialize(arguments)
        host = cast("Seq2Seq", asyncio.run(self._models.writer()))
        described = {"definition": host.tokenizer.to_str(), "unknown": host.unknown}
        self._host, self._tokenizer = host, _column([json.dumps(described)])

    async def run(self, requests: Sequence[Any]) -> list[Outputs]:
        """A request without `search` asks for the tokenizer. Like searches run together."""
        rows = [_rows(request) for request in requests]
        weights = [backend.get_input_tensor_by_name(request, "weight") for request in requests]
        alike: dict[tuple[int, int], dict[str, None]] = defaultdict(dict)
        for texts, weight in zip(rows, weights, strict=True):
            for prompt, search in texts if weight is None else ():
                alike[search][prompt] = None
        written: dict[tuple[str, tuple[int, int]], Written] = {}
        for search, prompts in alike.items():
            results = await self._host.write_each([*prompts], *search)
            written.update(zip([(prompt, search) for prompt in prompts], results, strict=True))
        outputs = []
        for request, texts, weight in zip(requests, rows, weights, strict=True):
            if weight is not None:
                outputs.append(_outputs([await self._as_ensemble(request, weight)] * len(texts)))
            elif texts:
                outputs.append(_outputs([written[row] for row in texts]))
            else:
                outputs.append({"tokenizer": self._tokenizer})
        return outputs

    async def _as_ensemble(self, request: Any, weight: Any) -> Written:
        rows, refusal = _rows(request), "".join(_texts(request, "refusal")[:1])
        shares = zip(rows, weight.as_numpy().ravel().tolist(), strict=True)
        prompts, (beams, max_tokens) = {prompt: n for (prompt, _), n in shares}, rows[0][1]
        return await self._host.write(prompts, beams=beams, max_tokens=max_tokens, refusal=refusal)


def _outputs(written: Sequence[Written]) -> Outputs:
    return {
        "text": _column([answer.text for answer in written]),
        "likelihood": np.array([[answer.likelihood] for answer in written], np.float32),
        "refused": np.array([[answer.refusal] for answer in written], np.float32),
    }


def _rows(request: Any) -> list[tuple[str, tuple[int, int]]]:
    if (search := backend.get_input_tensor_by_name(request, "search")) is None:
        return []
    return list(zip(_texts(request, "prompt"), map(tuple, search.as_numpy().tolist()), strict=True))


def _texts(request: Any, name: str) -> list[str]:
    if (tensor := backend.get_input_tensor_by_name(request, name)) is None:
        return []
    return [value.decode(errors="replace") for value in tensor.as_numpy().ravel()]


def _column(texts: Sequence[str]) -> NDArray[np.object_]:
    return np.array([[text.encode()] for text in texts], object)
