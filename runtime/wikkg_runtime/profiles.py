"""The `paper` profile: WikKG-RAG's own models."""

from collections.abc import Mapping
from typing import Any

PAPER = {
    "sparse_model": "naver/splade-cocondenser-ensembledistil",
    "similarity_model": "BAAI/bge-large-en-v1.5",
    # From BGE's model card. It goes before a query, and not before what the query is compared to.
    "similarity_instruction": "Represent this sentence for searching relevant passages: ",
    "nli_model": "microsoft/deberta-large-mnli",
    "generator_model": "google/flan-t5-xxl",
    "generator_quantisation": "nf4",
}
LICENCE_NOTICE = (
    f"{PAPER['sparse_model']} is licensed CC BY-NC-SA 4.0, for non-commercial use only. "
    "Set sparse_model to use another."
)


def with_profile(chosen: Mapping[str, Any]) -> dict[str, Any]:
    """A profile only changes defaults. A setting that is named anywhere still holds."""
    return {**(PAPER if chosen.get("profile") == "paper" else {}), **chosen}
