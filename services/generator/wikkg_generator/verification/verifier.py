"""Checks a proposal against its evidence, and says how far it can be trusted."""

from typing import NamedTuple

from wikkg.v1.gateway_pb2 import Support
from wikkg_generator.evidence.extracts import Extract
from wikkg_generator.evidence.subjects import lacking_names, what_it_is_not_about
from wikkg_generator.inquiry import Inquiry
from wikkg_generator.proposal import Proposal
from wikkg_generator.verification.claims import claim
from wikkg_generator.verification.confidence import confidence, threshold
from wikkg_generator.verification.dimensions import is_of_another_dimension
from wikkg_generator.verification.signals import signals_of
from wikkg_generator.verification.support import features_of, support_of
from wikkg_runtime.models import Verdict
from wikkg_runtime.text.analysers import is_english

# About how often such an answer was right on dev data. The regression is too kind to it, since one
# invoice resembles any other.
_OBJECTED_TO = 0.18


class Judged(NamedTuple):
    proposal: Proposal
    confidence: float = 0.0
    support: Support | None = None
    # Why it cannot be right whatever the models say, in a user's words.
    objection: str = ""

    @property
    def is_trusted(self) -> bool:
        is_likely = self.confidence >= threshold(self.proposal.form)
        return bool(self.support) and is_likely and not self.objection


async def verify(inquiry: Inquiry, proposal: Proposal) -> Judged:
    if not (proposal.citations or proposal.form == "delft"):
        return Judged(proposal)
    support, extract = support_of(inquiry, proposal), proposal.extract
    english = is_english(inquiry.request.encoders.language)
    if english and proposal.phrase:
        with inquiry.optional("check"):
            support.entailment, support.contradiction = await _entailment(inquiry, proposal)
    features = features_of(support) | dict(proposal.features)
    if english and extract and proposal.answerer != "table":
        features |= await signals_of(inquiry, proposal, extract)
    support.features.update(features)
    objection = _objection(inquiry, proposal, extract) if extract else ""
    probability = min(confidence(proposal.form, features), _OBJECTED_TO if objection else 1)
    return Judged(proposal, probability, support, objection)


async def _entailment(inquiry: Inquiry, proposal: Proposal) -> Verdict:
    if extract := proposal.extract:
        start, end = extract.sentences_around(proposal.span)
        start = max((earlier for earlier, _ in extract.sentences if earlier < start), default=start)
        sources = [
            e for e in inquiry.extracts if e.hit.passage_id == extract.hit.hop.from_passage_id
        ]
        own = f"{extract.subject}: " * bool(extract.subject) + extract.window[start:end]
        premise = "\n".join([*(source.with_subject for source in sources), own])
    else:
        premise = " ".join(f"{it.title}: {it.text[it.start : it.end]}" for it in proposal.citations)
    pair = premise, claim(inquiry.question.text, proposal.phrase)
    if pair not in inquiry.verdicts:
        (inquiry.verdicts[pair],) = await (await inquiry.models.nli()).judge([pair])
    return inquiry.verdicts[pair]


def _objection(inquiry: Inquiry, proposal: Proposal, extract: Extract) -> str:
    question, evidence = inquiry.question, [extract, *inquiry.linked_to(extract)]
    said = [text for it in evidence for text in (it.provenance, it.subject, it.window)]
    if proposal.form == "summary" and extract.heading:
        said = [extract.subject, extract.hit.document_id]  # not another meeting that it mentions
    others = [what_it_is_not_about(question, it) for it in evidence]
    names = lacking_names(question, said)
    if all(others) or 0 < len(names) == len(question.names):
        return f"The nearest passages are not about “{others[0] if all(others) else names[0]}”."
    figure = proposal.answer if proposal.answerer == "table" else proposal.phrase
    if is_of_another_dimension(question.text, figure):
        return "The nearest passages give another kind of figure than the one asked for."
    return ""
