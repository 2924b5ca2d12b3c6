"""Asks the answerers in turn, and chooses among what they propose."""

import math
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing

from wikkg_generator.answerers.protocol import Answerer
from wikkg_generator.inquiry import Inquiry
from wikkg_generator.verification.verifier import Judged, verify

# By form, the confidence at which the answerers that are still to come are spared.
SURE = {"cell": 0.85, "computed": 0.85, "span": 0.95}
# Confidence counts a partly right answer as right, which flatters a phrase that says too much.
_BY_LOG_WORDS = 0.05


async def proposals(
    inquiry: Inquiry, answerers: Sequence[Answerer]
) -> AsyncGenerator[str | Judged, None]:
    """Yield any drafts, and each proposal as it is verified."""
    for answerer in answerers:
        if not answerer.serves(inquiry):
            continue
        is_settled = answerer.answers_alone
        with inquiry.optional("generator"):
            async with aclosing(answerer.propose(inquiry)) as parts:
                async for part in parts:
                    if isinstance(part, str):
                        yield part
                        continue
                    yield (judged := await verify(inquiry, part))
                    is_settled |= settles(judged)
        if is_settled:
            return


def settles(judged: Judged) -> bool:
    return judged.confidence >= SURE.get(judged.proposal.form, math.inf)


def best_of(judged: Sequence[Judged]) -> Judged | None:
    # A second opinion outdates the verdict on the extractive reader's phrase alone.
    if any(it.proposal.form == "phrase" and it.support for it in judged):
        judged = [it for it in judged if it.proposal.form != "span"]
    answers = (it for it in judged if it.proposal.answer)
    return max(answers, key=lambda it: (it.is_trusted, _preference(it)), default=None)


def _preference(judged: Judged) -> float:
    length = judged.support.features.get("words", 0) if judged.support else 0
    return judged.confidence - _BY_LOG_WORDS * length
