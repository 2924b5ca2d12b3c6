"""What the models, and the question's missing words, say of an answer that is read from prose."""

import math
import re

import numpy as np

from wikkg_generator.evidence.extracts import Extract
from wikkg_generator.evidence.layout import ITEM
from wikkg_generator.evidence.places import Place
from wikkg_generator.evidence.subjects import lacking_names
from wikkg_generator.inquiry import Inquiry
from wikkg_generator.proposal import Proposal
from wikkg_generator.question import NEGATION, AnswerType, Kind
from wikkg_generator.verification.support import log_odds, share
from wikkg_runtime.text import lexicon
from wikkg_runtime.text.words import MONTH, STOPWORDS, content_stems, stem, words

_NUMBER = (
    r"\d|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|\w+ty|hundred"
    r"|thousand|million|billion|half|third|quarter|dozen|once|twice|free|every|each|\w+ly)\b"
)
_LOOKS = {
    AnswerType.AMOUNT: re.compile(_NUMBER, re.IGNORECASE),
    AnswerType.TIME: re.compile(
        rf"{_NUMBER}|{MONTH}|day|\b(?:when|after|before|during|until|if|century|night|morning)\b",
        re.I,
    ),
    AnswerType.PERSON: re.compile(r"[A-Za-z]{2}"),
    AnswerType.PLACE: re.compile(r"[A-Za-z]"),
}
_CAUSE = re.compile(
    r"(?i)\b(?:because|since|as|so|due|owing|reasons?|caus\w+|result\w*|after|otherwise|to|for)\b"
)
_MOST_MISSING, _MOST_WORDS, _CLIP = 8, 200, 10


async def signals_of(inquiry: Inquiry, proposal: Proposal, extract: Extract) -> dict[str, float]:
    question = inquiry.question
    sentence = Place(extract, proposal.span).sentence
    linked = [other.with_subject for other in inquiry.linked_to(extract)]
    around = [extract.with_subject, extract.provenance, *linked]
    looks = _LOOKS.get(question.answer_type)
    asked, said = await inquiry.embedder.embed([question.text, f"{extract.heading} {sentence}"])
    signals = {
        "paraphrase": float(asked @ said),
        "reason_lacking": question.kind == Kind.REASON and not _CAUSE.search(sentence),
        "sentence_coverage": share(
            question.key_stems, question.found_in(f"{extract.subject} {sentence}")
        ),
        "predicate_coverage": share(
            question.predicate, question.found_in(f"{extract.heading} {sentence}")
        )
        if question.predicate
        else 1,
        "subject_coverage": share(question.key_stems, question.found_in(extract.subject)),
        "names_lacking": len(lacking_names(question, around)) / max(1, len(question.names)),
        "negation_lacking": bool(NEGATION.search(question.text)) > bool(NEGATION.search(sentence)),
        "wrong_type": bool(looks and not looks.search(proposal.phrase or proposal.answer)),
        "asks_amount": question.answer_type == AnswerType.AMOUNT,
        "asks_reason": question.kind == Kind.REASON,
        "words": math.log(max(1, len((proposal.phrase or proposal.answer).split()))),
        "row": extract.is_row,
        "list": bool(ITEM.search(proposal.answer)),
        "hop": bool(linked),
    }
    return (
        signals
        | await _missing_words(inquiry, extract, around)
        | _opinions(inquiry, proposal, extract)
    )


async def _missing_words(inquiry: Inquiry, extract: Extract, around: list[str]) -> dict[str, float]:
    """A word that is missing may be a paraphrase, or may be the very thing that is asked about.

    It is the second if it is rare, or like no word here, or used by other passages.
    """
    lacking = inquiry.question.key_stems - inquiry.question.found_in(" ".join(around))
    missing = [w for w in dict.fromkeys(words(inquiry.question.text)) if stem(w) in lacking]
    present = sorted(set(words(extract.with_subject)[:_MOST_WORDS]) - STOPWORDS)
    if not (missing := missing[:_MOST_MISSING]) or not present:
        return dict.fromkeys(("missing", "missing_rare", "missing_unlike", "missing_elsewhere"), 0)
    vectors = await inquiry.embedder.embed([*missing, *present])
    unlike = 1 - (vectors[: len(missing)] @ vectors[len(missing) :].T).max(axis=1)
    rarity = np.array([1 - lexicon.commonness(word) for word in missing])
    elsewhere = content_stems(" ".join(other.with_subject for other in inquiry.extracts))
    return {
        "missing": math.log1p(len(missing)),
        "missing_rare": float(rarity.max()),
        "missing_unlike": float((unlike * rarity).max()),
        "missing_elsewhere": math.log1p(len(lacking & elsewhere)),
    }


def _opinions(inquiry: Inquiry, proposal: Proposal, extract: Extract) -> dict[str, float]:
    opinions = {"in_table": inquiry.in_table, "computed": inquiry.computed}
    if ranked := inquiry.ranked_so_far:
        others = [inquiry.merit(other) for other in ranked if other is not extract]
        lead = (
            inquiry.merit(extract) - max(others, default=-math.inf) if extract in ranked else -_CLIP
        )
        opinions["relevance"] = (extract if extract in ranked else ranked[-1]).relevance
        # The reranker's high logits say little, and its low ones much.
        opinions["irrelevance"] = max(0, -2 - opinions["relevance"])
        opinions["best_relevance"] = max(other.relevance for other in ranked)
        opinions["relevance_lead"] = _clipped(2 * lead) / 2
    if phrases := inquiry.phrases():
        reading = inquiry.readings.get(extract)
        opinions["margin"] = _clipped(reading.margin) if reading else -_CLIP
        opinions["best_margin"] = _clipped(max(it.margin for it in inquiry.readings.values()))
        opinions["span_likelihood"] = log_odds(inquiry.readings[phrases[0].extract].likelihood)
        opinions["marked"] = _overlap(phrases[0].text, proposal.phrase or proposal.answer)
        opinions["marked_margin"] = opinions["marked"] * opinions["best_margin"]
    if written := inquiry.written:
        opinions["refusal"] = log_odds(written.refusal)
        opinions["written_likelihood"] = log_odds(written.likelihood)
        opinions["written"] = _overlap(written.text, proposal.phrase)
        opinions["written_within"] = share(set(words(written.text)), set(words(proposal.answer)))
        opinions["written_sure"] = opinions["written"] * written.likelihood
        opinions["agreed"] = min(opinions["written"], opinions.get("marked", 0))
    return opinions


def _overlap(first: str, second: str) -> float:
    """The mean of F1, and of the share of the shorter that the longer has."""
    ours, theirs = (set(words(text)) - {"a", "an", "the"} for text in (first, second))
    both, sizes = len(ours & theirs), (max(1, len(ours)), max(1, len(theirs)))
    return both / sum(sizes) + both / min(sizes) / 2


def _clipped(logit: float) -> float:
    return max(-_CLIP, min(_CLIP, logit))
