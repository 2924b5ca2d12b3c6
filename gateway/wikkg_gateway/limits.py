"""The limits on a query. Each refusal names the limit and its setting."""

from wikkg.errors import InvalidArgument
from wikkg_runtime.settings import Settings


def check_query(settings: Settings, text: str, top_k: int = 0) -> None:
    if not text.strip():
        raise InvalidArgument("The query is empty. Give some words to search for.")
    if len(text) > settings.max_query_chars:
        raise InvalidArgument(
            f"The query has {len(text):,} characters, and the limit is "
            f"{settings.max_query_chars:,}. Shorten it, or raise max_query_chars."
        )
    if top_k > settings.max_top_k:
        raise InvalidArgument(
            f"top_k is {top_k:,}, and the limit is {settings.max_top_k:,}. "
            "Ask for fewer, or raise max_top_k."
        )
