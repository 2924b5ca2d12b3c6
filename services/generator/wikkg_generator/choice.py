"""Asks the answerers in turn, and chooses among what they propose."""

import math
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing

from wikkg_generator.answerers.protocol import Answerer
from wikkg_generator.inquiry import Inquiry
from wikkg_generator.verification.verifier import Judged, verify

# By form, the confidence at which the answerers that are still to come are spared.
SURE = {"cell": 0.85, "computed": 0.85, "span": 0.95}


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
    return max(answers, key=lambda it: (it.is_trusted, it.confidence), default=None)
