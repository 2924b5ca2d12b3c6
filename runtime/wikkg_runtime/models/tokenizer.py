"""Tokenizers that threads can share, and that need no torch."""

from tokenizers import Tokenizer

from wikkg_runtime.models.hub import locate


def plain_tokenizer(definition: str) -> Tokenizer:
    """Build a tokenizer from its JSON, to be left alone.

    transformers' wrapper changes its settings at each call, which is what is not thread-safe.
    """
    tokenizer = Tokenizer.from_str(definition)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True  # "[SEP]" or "</s>" in a text is just text
    return tokenizer


def read_vocabulary(model: str) -> dict[int, str]:
    from transformers import AutoTokenizer

    ids = AutoTokenizer.from_pretrained(locate(model)).get_vocab()
    return {id: token for token, id in ids.items()}
