"""Finds a model's files: in a folder, in the cache, or on the Hugging Face hub."""

import logging
from pathlib import Path

from wikkg.errors import FailedPrecondition, Unavailable

log = logging.getLogger("wikkg.models")

_SMALL_FILES = ["config.json", "generation_config.json", "1_Pooling/config.json"]
_SMALL_FILES += ["token*.json", "*_tokens*.json", "vocab.*", "merges.txt", "sp*.model"]
# How ColBERT's and sentence-transformers' checkpoints say that they are to be run.
_USAGE_FILES = ["artifact.metadata", "modules.json", "*sentence*.json", "?_Dense/*"]
_WEIGHTS = (["model*.safetensors", "model*.index.json"], ["pytorch_model*.bin*"])


def locate(model: str) -> Path:
    """Return the folder that holds the model, downloading it if it is not in the cache.

    A folder's path is absolute, so that none in the working directory can pose as a hub's model.
    """
    if (folder := Path(model)).is_absolute() and folder.is_dir():
        return folder

    from huggingface_hub import errors, snapshot_download
    from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]

    try:
        validate_repo_id(model)
    except errors.HFValidationError:
        raise FailedPrecondition(
            f"The model {model!r} is neither a folder nor a hub name. Check the path."
        ) from None

    def fetch(small_files: list[str], offline: bool) -> Path | None:
        for weights in _WEIGHTS:  # safetensors if the model has them, and never both kinds
            patterns = small_files + weights
            found = Path(
                snapshot_download(model, allow_patterns=patterns, local_files_only=offline)
            )
            if any(found.glob(weights[0])) and _has_every_shard(found):
                return found
        return None

    def cached(small_files: list[str]) -> Path | None:
        try:
            return fetch(small_files, offline=True)
        except errors.LocalEntryNotFoundError:
            return None

    if complete := cached(_SMALL_FILES + _USAGE_FILES):
        return complete
    log.info("Fetching the model %s", model)
    try:
        fetched = fetch(_SMALL_FILES + _USAGE_FILES, offline=False)
    except Exception as error:
        # A cache that was filled for use without a network may have only what a model must have.
        if not (fetched := cached(_SMALL_FILES)):
            raise _explain(model, error) from None
    if fetched is None:
        raise FailedPrecondition(f"The model {model} has no PyTorch weights. Name another.")
    return fetched


def _has_every_shard(folder: Path) -> bool:
    """A large model comes in several files, and its download may have been stopped part way."""
    shards = [path.stem.rpartition("-of-") for path in folder.glob("*-of-*")]
    return not shards or len(shards) >= int(shards[0][2])


def _explain(model: str, error: Exception) -> Exception:
    # The hub's library wraps an HTTP failure in whatever it then failed to find in the cache.
    cause: BaseException | None = error
    while cause is not None and not hasattr(cause, "response"):
        cause = cause.__cause__
    status = getattr(getattr(cause, "response", None), "status_code", None)
    if status in (401, 403, 404):
        return FailedPrecondition(
            f"The model {model} is no folder here, and the hub refused it (HTTP {status}). "
            "Check the name, set HF_TOKEN if it is gated, or name another model."
        )
    reason = f"HTTP {status}" if status else type(error.__cause__ or error).__name__
    return Unavailable(
        f"The model {model} is not in the cache and could not be downloaded ({reason}). "
        "Try again when the hub can be reached, or name a folder that holds it."
    )
