"""Words the verdict: the answer with its conflicts, or the reason why there is none."""

import math

from wikkg.v1.generator_service_pb2 import VerifiedAnswer
from wikkg_generator.evidence.conflicts import is_same_value
from wikkg_generator.evidence.extracts import Extract
from wikkg_generator.evidence.places import Place
from wikkg_generator.inquiry import Inquiry
from wikkg_generator.verification.verifier import Judged

_CLEARLY_NEARER = 0.15


def verdict(inquiry: Inquiry, chosen: Judged | None) -> VerifiedAnswer:
    verified = VerifiedAnswer(passages_read=inquiry.passages_read)
    for step, reason in inquiry.degraded.items():
        verified.degraded.add(stage=step, reason=reason)
    if chosen:
        proposal = chosen.proposal
        verified.MergeFrom(
            VerifiedAnswer(
                answer=proposal.answer,
                answerer=proposal.answerer,
                citations=proposal.citations,
                support=chosen.support,
                confidence=chosen.confidence,
                trusted=chosen.is_trusted,
                working=proposal.working,
            )
        )
        _add_conflicts(inquiry, proposal.extract, verified)
    if not verified.trusted and (chosen or "generator" not in inquiry.degraded):
        verified.refusal_reason = _refusal_reason(inquiry, chosen)
    return verified


def _add_conflicts(inquiry: Inquiry, extract: Extract | None, verified: VerifiedAnswer) -> None:
    answer, disputed = verified.answer, list[Place]()
    for place, reason, against, is_unsettled in inquiry.rivals if extract else ():
        if is_same_value(place.text, answer) or (
            against and not is_same_value(against.text, answer)
        ):
            continue
        verified.conflicts.add(answer=place.text, citation=place.citation, reason=reason)
        if is_unsettled and against:
            disputed = [*(disputed or [against]), place]
    if disputed:
        in_one = len({place.extract.hit.document_id for place in disputed}) == 1
        values = [f"{place.text} ({_name(place.extract, in_one)})" for place in disputed]
        opening = "It depends" if in_one else "The documents disagree"
        verified.answer = f"{opening}: {' or '.join(values)}."
        del verified.citations[:]
        verified.citations.extend(place.citation for place in disputed)


def _name(extract: Extract, within_document: bool) -> str:
    if within_document:
        return extract.subject.rpartition(" › ")[2]
    return extract.hit.title or extract.hit.document_id.rpartition("/")[2]


def _refusal_reason(inquiry: Inquiry, chosen: Judged | None) -> str:
    if chosen and chosen.objection:
        return chosen.objection
    live = max((extract.hit.score for extract in inquiry.extracts), default=-math.inf)
    for extract, reason in inquiry.superseded[:1]:
        if extract.hit.score > live + _CLEARLY_NEARER:
            return f"The nearest passage no longer holds. {reason}"
    if inquiry.computed > 0.5:
        if any(
            table.partial for source in inquiry.request.found.sources for table in source.tables
        ):
            return "This has to be worked out from a table that is too large to compute over."
        return "This has to be worked out from a table, and it is not clear which cells are meant."
    return "The nearest passages do not clearly answer this."
