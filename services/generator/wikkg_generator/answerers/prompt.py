"""Builds a prompt that holds the whole question and as many whole passages as fit."""

from collections.abc import Sequence
from dataclasses import dataclass

from anyascii import anyascii

from wikkg.errors import InvalidArgument
from wikkg_generator.evidence.extracts import Extract
from wikkg_runtime.models import Writer

# FLAN-T5 was tuned on 2,048 tokens. Its tokenizer's 512 is not a limit.
_INPUT_TOKENS = 2048
# Ending in "Answer:" makes flan-t5-large reply with option letters, such as "(iv)".
ANSWER = "Read this and answer the question\n\n{context}\n\n{question}"
REFUSAL = "unanswerable"
OR_REFUSE = ANSWER.replace("\n", f'. If the question is {REFUSAL}, say "{REFUSAL}".\n', 1)
YES_OR_NO = "{context}\n\nFrom this text, answer yes or no: {question}"


@dataclass(frozen=True)
class Prompt:
    text: str
    extracts: Sequence[Extract]


def build_prompt(
    writer: Writer, question: str, extracts: Sequence[Extract], template: str = ANSWER
) -> Prompt:
    question = _legible(writer, question.strip())
    question += "" if question[-1:] in ("?", ".", "!") else "?"
    room = _INPUT_TOKENS - 1 - writer.count_tokens(template.format(context="", question=question))
    blocks: list[str] = []
    for extract in extracts:
        block = _legible(writer, extract.with_subject)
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
    text = template.format(context="\n\n".join(blocks), question=question)
    return Prompt(text, extracts[: len(blocks)])


def hypothesis_prompt(question: str) -> str:
    return f"Write a passage that answers this question.\n\nQuestion: {question}\n\nPassage:"


def _legible(writer: Writer, text: str) -> str:
    """Spell in ASCII what the model has no token for, so that it can read it and copy it."""
    foreign = [c for c in set(text) if not c.isascii() and not writer.can_write(c)]
    return text.translate({ord(character): anyascii(character) for character in foreign})
