"""Provides each model: from Triton, or loaded once, when it is first needed."""

import asyncio
import logging
import pkgutil
import threading
from concurrent.futures import Future
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self, cast

from wikkg.errors import FailedPrecondition, WikKGError
from wikkg_runtime.models.hub import locate
from wikkg_runtime.models.protocols import (
    DenseEncoder,
    Embedder,
    NliModel,
    Reranker,
    SpanReader,
    SparseEncoder,
    Writer,
)
from wikkg_runtime.models.requirements import check_machine
from wikkg_runtime.settings import Settings

if TYPE_CHECKING:
    from wikkg_runtime.models.triton import Triton

log = logging.getLogger("wikkg.models")

_WRITER = "seq2seq:Seq2Seq"

# transformers changes torch's global state while it builds a model, so one is built at a time.
building = threading.Lock()


class Models:
    """The models of this process. torch is not imported until one is asked for."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._hosts: dict[tuple[str, str, str], Future[Any]] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if triton := vars(self).get("_triton"):
            await triton.close()

    async def probe(self, model: Literal["nli", "reader", "generator"]) -> None:
        """Raise if the model is hosted by a server, and that cannot run it now."""
        if self._triton:
            await self._triton.probe(model)

    async def dense(self, name: str, exact: bool = False) -> DenseEncoder:
        """If `exact`, it runs in float32 whatever the setting `precision` says."""
        if self._triton and name in map(str.strip, self.settings.triton_encoders.split(",")):
            return await self._triton.bi_encoder(name)
        return cast("DenseEncoder", await self._host("bi_encoder:load_dense", name, exact))

    async def sparse(self, name: str, exact: bool = False) -> SparseEncoder:
        return cast("SparseEncoder", await self._host("splade:Splade", name, exact))

    async def embedder(self, name: str = "", *, hosted: bool = False) -> Embedder:
        """If `hosted`, it runs on Triton where there is one."""
        name = name or self.settings.similarity_model
        if self._triton and hosted:
            return await self._triton.bi_encoder(name)
        return cast("Embedder", await self._host("similarity:load_embedder", name))

    async def reranker(self) -> Reranker:
        if self._triton:
            return self._triton
        name = self.settings.reranker_model
        return cast("Reranker", await self._host("reranker:CrossEncoder", name))

    async def reader(self) -> SpanReader:
        if self._triton:
            return self._triton
        name = self.settings.reader_model
        return cast("SpanReader", await self._host("span_reader:ExtractiveReader", name))

    async def nli(self) -> NliModel:
        if self._triton:
            return self._triton
        return cast("NliModel", await self._host("nli:Nli", self.settings.nli_model))

    async def writer(self) -> Writer:
        if self._triton:
            return await self._triton.writer()
        return cast("Writer", await self._host(_WRITER, self.settings.generator_model))

    @cached_property
    def _triton(self) -> "Triton | None":
        if not self.settings.triton_address:
            return None
        from wikkg_runtime.models.triton import Triton

        return Triton(self.settings.triton_address, self.settings)

    async def _host(self, kind: str, name: str, exact: bool = False) -> object:
        key = kind, name, "float32" if exact else self.settings.precision
        host = self._hosts.get(key)
        if host is None or (host.done() and host.exception()):
            host = self._hosts[key] = Future()
            # From here no caller can cancel it, so one that gives up does not fail the others.
            host.set_running_or_notify_cancel()
            # A daemon, so that a long download does not hold up Ctrl-C.
            threading.Thread(target=self._load, args=(*key, host), daemon=True).start()
        return host.result() if host.done() else await asyncio.wrap_future(host)

    def _load(self, kind: str, name: str, precision: str, host: Future[Any]) -> None:
        settings = self.settings.model_copy(update={"precision": precision})
        try:
            check_machine(settings, answering=kind == _WRITER)
            folder = locate(name)
            with building:
                log.info("Loading the model %s", name)
                load = pkgutil.resolve_name(f"wikkg_runtime.models.{kind}")
                host.set_result(load(name, folder, settings))
        except WikKGError as error:
            host.set_exception(error)
        except Exception as error:
            cause = str(error).partition("\n")[0].partition(". ")[0].rstrip(".")
            message = f"The model {name} cannot be loaded: {cause}. Check it, or name another."
            host.set_exception(FailedPrecondition(message))
