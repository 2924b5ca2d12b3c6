"""The models on a Triton server that runs the repository in deploy/triton."""

import asyncio
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from tritonclient.grpc import InferInput, InferRequestedOutput
from tritonclient.grpc.aio import InferenceServerClient
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from wikkg.channels import target
from wikkg.errors import DeadlineExceeded, ResourceExhausted, Unavailable, WikKGError
from wikkg_runtime.models.protocols import DenseEncoder, Floats, Reading, Verdict, Writer, Written
from wikkg_runtime.models.tokenizer import plain_tokenizer
from wikkg_runtime.observability.telemetry import stage, trace_headers
from wikkg_runtime.rpc import deadlines
from wikkg_runtime.rpc.channels import mesh_channel
from wikkg_runtime.settings import Settings

# The max_batch_size in the repository's config.pbtxt files for pairs of texts.
BATCH = 64

Item = TypeVar("Item")


class Triton:
    """It is the NLI model, the reranker and the reader itself, and hands out the others."""

    def __init__(self, address: str, settings: Settings) -> None:
        credentials, options = mesh_channel(address, settings)
        self._client = InferenceServerClient(
            target(address), creds=credentials, channel_args=options
        )
        self._address = address
        self._writer: Writer | None = None
        self._bi_encoders: dict[str, _BiEncoder] = {}

    async def close(self) -> None:
        await self._client.close()

    async def probe(self, model: str) -> None:
        with self._explained(model):
            if not await self._client.is_model_ready(model):
                raise Unavailable(f"Triton at {self._address} has not loaded {model}. See its log.")

    async def judge(self, pairs: Sequence[tuple[str, str]]) -> list[Verdict]:
        verdicts = []
        for batch in _batches(pairs):
            premises, hypotheses = map(_texts, zip(*batch, strict=True))
            (rows,) = await self.infer("nli", ["verdict"], premise=premises, hypothesis=hypotheses)
            verdicts += [Verdict(*row) for row in rows.tolist()]
        return verdicts

    async def relevance(self, query: str, passages: Sequence[str]) -> Floats:
        logits = []
        for batch in _batches(passages):
            pairs = {"query": _texts([query] * len(batch)), "passage": _texts(batch)}
            logits += (await self.infer("reranker", ["relevance"], **pairs))[0].ravel().tolist()
        return np.array(logits, np.float32)

    async def read(self, question: str, passages: Sequence[tuple[str, str]]) -> list[Reading]:
        readings = []
        for batch in _batches(passages):
            subjects, texts = map(_texts, zip(*batch, strict=True))
            asked = {"question": _texts([question] * len(batch)), "subject": subjects}
            (rows,) = await self.infer("reader", ["reading"], **asked, passage=texts)
            readings += [
                Reading(int(start), int(end), *rest) for start, end, *rest in rows.tolist()
            ]
        return readings

    async def bi_encoder(self, name: str) -> "_BiEncoder":
        if name not in self._bi_encoders:
            (described,) = await self.infer("dense", ["tokenizer"], name=_texts([name]))
            made = await asyncio.to_thread(_BiEncoder, self, name, json.loads(described.item()))
            self._bi_encoders[name] = made
        return self._bi_encoders[name]

    async def writer(self) -> Writer:
        if self._writer is None:
            # Prompts are measured here, so the tokenizer comes from the model that will read them.
            (described,) = await self.infer("generator", ["tokenizer"], prompt=_texts([""]))
            self._writer = await asyncio.to_thread(_Writer, self, json.loads(described.item()))
        return self._writer

    async def infer(
        self, model: str, outputs: Sequence[str], **inputs: NDArray[Any]
    ) -> list[NDArray[Any]]:
        tensors = []
        for name, values in inputs.items():
            tensors.append(InferInput(name, values.shape, np_to_triton_dtype(values.dtype)))
            tensors[-1].set_data_from_numpy(values)
        with stage(f"triton {model}", {"server.address": self._address}), self._explained(model):
            result = await self._client.infer(
                model,
                tensors,
                outputs=[InferRequestedOutput(name) for name in outputs],
                client_timeout=deadlines.remaining(),
                headers=trace_headers(),
            )
        return [result.as_numpy(name) for name in outputs]

    @contextmanager
    def _explained(self, model: str) -> Iterator[None]:
        try:
            yield
        except InferenceServerException as error:
            where, status = f"Triton at {self._address}", str(error.status())
            if "maximum queue size" in error.message():
                raise ResourceExhausted(f"{where} has a full queue for {model}.") from None
            if status.endswith("DEADLINE_EXCEEDED"):
                raise DeadlineExceeded(f"{where} did not run {model} in time.") from None
            if status.endswith(("UNAVAILABLE", "CANCELLED")):
                raise Unavailable(f"{where} cannot be reached. Check that it runs.") from None
            raise WikKGError(f"{where} could not run {model}: {error.message()}") from None


class _Writer:
    def __init__(self, triton: Triton, described: dict[str, Any]) -> None:
        self._triton, self._unknown = triton, described["unknown"]
        self._tokenizer = plain_tokenizer(described["definition"])

    def count_tokens(self, text: str) -> int:
        return len(self._tokenizer.encode(text, add_special_tokens=False))

    def can_write(self, character: str) -> bool:
        return self._unknown not in self._tokenizer.encode(character, add_special_tokens=False).ids

    async def write(
        self, prompts: Mapping[str, float], *, beams: int, max_tokens: int, refusal: str = ""
    ) -> Written:
        inputs = {
            "prompt": _texts([*prompts]),
            "search": np.array([[beams, max_tokens]] * len(prompts), np.int32),
        }
        if len(prompts) > 1 or refusal:
            inputs["refusal"] = _texts([refusal] * len(prompts))
            inputs["weight"] = np.array([[weight] for weight in prompts.values()], np.float32)
        outputs = ["text", "likelihood", "refused"]
        text, likelihood, refused = await self._triton.infer("generator", outputs, **inputs)
        return Written(text.item(0).decode(), likelihood.item(0), refused.item(0))


class _BiEncoder(DenseEncoder):
    late_interaction = False

    def __init__(self, triton: Triton, name: str, described: dict[str, Any]) -> None:
        self._encode = partial(triton.infer, "dense", ["vector"], name=_texts([name]))
        self._tokenizer = plain_tokenizer(described["definition"])
        self.passage_tokens: int = described["passage_tokens"]

    def count_tokens(self, text: str) -> int:
        return len(self._tokenizer.encode(text, add_special_tokens=False))

    async def encode_query(self, text: str) -> Floats:
        return (await self._encode(query=_texts([text])))[0]

    async def encode_passages(self, texts: Sequence[str], positions: int = 512) -> list[Floats]:
        batches = [(await self._encode(passage=_texts(batch)))[0] for batch in _batches(texts)]
        return [vector[None] for batch in batches for vector in batch]

    async def embed(self, texts: Sequence[str]) -> Floats:
        return np.concatenate(await self.encode_passages(texts))


def _batches(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    return (items[first : first + BATCH] for first in range(0, len(items), BATCH))


def _texts(texts: Sequence[str]) -> NDArray[np.object_]:
    return np.array([[text.encode()] for text in texts], object)
