"""Builds a prompt that holds the whole question and as many whole passages as fit."""

from collections.abc import Sequence
from dataclasses import dataclass

from anyascii import anyascii

from wikkg.errors import InvalidArgument
from wikkg.v1.retriever_pb2 import Hit
from wikkg_runtime.models import Writer
from wikkg_runtime.text.citations import subject_of

# FLAN-T5 was tuned on 2,048 tokens. Its tokenizer's 512 is not a limit.
_INPUT_TOKENS = 2048
_TITLE_CHARACTERS = 200
# Ending in "Answer:" makes flan-t5-large reply with option letters, such as "(iv)".
_TEMPLATE = "Read this and answer the question\n\n{context}\n\n{question}"


@dataclass(frozen=True)
class Prompt:
    text: str
    passages: Sequence[Hit]


def build_prompt(writer: Writer, question: str, passages: Sequence[Hit]) -> Prompt:
    question = _legible(writer, question.strip())
    question += "" if question[-1:] in ("?", ".", "!") else "?"
    room = _INPUT_TOKENS - 1 - writer.count_tokens(_TEMPLATE.format(context="", question=question))
    blocks: list[str] = []
    for passage in passages:
        title = subject_of(passage.title[:_TITLE_CHARACTERS], passage.context)
        block = _legible(writer, f"{title}: {passage.text}" if title else passage.text)
        # Only an attached index has passages this long, and its encoder read only their beginning.
        while not blocks and (size := writer.count_tokens(block)) > room >= _INPUT_TOKENS // 2:
            block = block[: len(block) * room // size - 1]
        room -= writer.count_tokens(block)
        if room < 0:
            break
        blocks.append(block)
    if not blocks:
        raise InvalidArgument(
            f"The question leaves no room for a passage in the {_INPUT_TOKENS} tokens that the "
            "model reads. Shorten it."
        )
    text = _TEMPLATE.format(context="\n\n".join(blocks), question=question)
    return Prompt(text, passages[: len(blocks)])


def hypothesis_prompt(question: str) -> str:
    return f"Write a passage that answers this question.\n\nQuestion: {question}\n\nPassage:"


def _legible(writer: Writer, text: str) -> str:
    """Spell in ASCII what the model has no token for, so that it can read it and copy it."""
    foreign = [c for c in set(text) if not c.isascii() and not writer.can_write(c)]
    return text.translate({ord(character): anyascii(character) for character in foreign})
