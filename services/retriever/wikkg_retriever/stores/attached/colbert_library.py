"""Makes colbert-ai ready for use: quiet, on the CPU, and with its C++ extensions compiled."""

import importlib.util
import logging
import os
import shutil
import sys
import threading
from functools import cache, partial
from importlib import import_module, metadata
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import platformdirs
from filelock import FileLock

from wikkg.errors import FailedPrecondition

log = logging.getLogger("wikkg.retriever")

_WITH_EXTENSIONS = {
    "colbert.modeling.colbert": "ColBERT",
    "colbert.search.index_storage": "IndexScorer",
    "colbert.search.strided_tensor": "StridedTensor",
}
_PRINTING = ("utils.utils", "indexing.collection_indexer")
_WITH_BARS = ["indexing.codecs.residual_embeddings", "indexing.collection_indexer"]
_WITH_BARS += ["indexing.utils", "search.index_loader"]

_preparing = threading.Lock()


def check_installed() -> None:
    if not all(map(importlib.util.find_spec, ("colbert", "faiss", "ninja"))):
        raise FailedPrecondition(
            "A PLAID index needs colbert-ai, which is not installed. Install the `colbert` extra: "
            "in the clone, pip install '.[colbert]'."
        )


def prepare() -> None:
    with _preparing:
        _prepare()


def build_folder() -> Path:
    """It is ours alone. A build that a user's own colbert-ai has under way is never touched."""
    root = os.getenv("TORCH_EXTENSIONS_DIR") or platformdirs.user_cache_path("wikkg")
    versions = [sys.implementation.cache_tag, *map(metadata.version, ("torch", "colbert-ai"))]
    return Path(root, "-".join(["wikkg", *versions]))


@cache
def _prepare() -> None:
    check_installed()
    os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")  # else it needs git, which it never runs
    # Its GPU kernels need nvcc, and would compete with the models for memory.
    import_module("colbert.infra.config.settings").RunSettings.total_visible_gpus = 0
    # Standard output is for results. Redirecting it would silence the other threads as well.
    for name in _PRINTING:
        vars(import_module(f"colbert.{name}"))["print"] = lambda *_, **__: None
    for name in _WITH_BARS:
        vars(import_module(f"colbert.{name}"))["tqdm"] = SimpleNamespace(tqdm=lambda a, **_: a)
    _load_extensions(build_folder())


def _load_extensions(folder: Path) -> None:
    import ninja

    # torch runs the first ninja on PATH, and another version of it would build everything again.
    os.environ["PATH"] = os.pathsep.join([ninja.BIN_DIR, os.environ.get("PATH", "")])
    folder.mkdir(parents=True, exist_ok=True)
    # This lock dies with its process. torch's does not, and torch would wait on it for ever.
    with FileLock(folder / "building.lock"):
        for stale in folder.glob("*/lock"):
            stale.unlink()
        if len(list(folder.glob("*/*.so"))) <= len(_WITH_EXTENSIONS):
            if not shutil.which(compiler := os.getenv("CXX", "c++").split()[0]):
                raise FailedPrecondition(
                    f"colbert-ai compiles C++ at its first use, and there is no {compiler}. "
                    "Install a compiler, such as g++."
                )
            log.warning("Compiling colbert-ai's extensions, which takes two minutes, once.")
        for name, user in _WITH_EXTENSIONS.items():
            module = import_module(name)
            vars(module)["load"] = partial(_compile_in, folder)
            getattr(module, user).try_load_torch_extensions(False)


def _compile_in(folder: Path, name: str, **options: Any) -> Any:
    from torch.utils.cpp_extension import load

    (folder / name).mkdir(exist_ok=True)
    try:
        return load(name, build_directory=str(folder / name), **options)
    except (RuntimeError, ImportError) as error:
        shutil.rmtree(folder / name)  # so that half a build is not taken for a whole one
        causes = [line for line in str(error).splitlines() if "error" in line.lower()]
        raise FailedPrecondition(
            f"colbert-ai's extension {name} could not be built: {(causes or [str(error)])[-1]}. It "
            "needs a C++ compiler and Python's headers."
        ) from None
