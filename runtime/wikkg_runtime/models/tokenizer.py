"""Tokenizers that threads can share, and that need no torch."""

from pathlib import Path

from tokenizers import ByteLevelBPETokenizer, Tokenizer
from tokenizers.processors import RobertaProcessing

from wikkg_runtime.models.hub import locate

_WHOLE, _BYTE_PAIRS = "tokenizer.json", ("vocab.json", "merges.txt")


def has_tokenizer(folder: Path) -> bool:
    return (folder / _WHOLE).exists() or all((folder / name).exists() for name in _BYTE_PAIRS)


def read_tokenizer(folder: Path) -> Tokenizer:
    """RoBERTa's older checkpoints have only a vocabulary and its merges."""
    if (folder / _WHOLE).exists():
        return plain_tokenizer((folder / _WHOLE).read_text("utf-8"))
    built = ByteLevelBPETokenizer(*(str(folder / name) for name in _BYTE_PAIRS))
    last, first = ((token, built.token_to_id(token)) for token in ("</s>", "<s>"))
    built.post_processor = RobertaProcessing(last, first, add_prefix_space=False)
    return plain_tokenizer(built.to_str())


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
