"""Answers in the documents' own words: whole sentences, and whole lists."""

import re
from collections.abc import Sequence

from wikkg_generator.evidence.extracts import Extract
from wikkg_generator.proposal import Proposal
from wikkg_generator.question import AnswerType, Kind, Question
from wikkg_generator.spelling import Span
from wikkg_runtime.text.words import content_stems

MOST_WORDS = 140
SENTENCE_WORDS = 60
# A sentence that begins so makes no sense without the one before.
_REFERS_BACK = re.compile(r"(?:It|They|This|That|These|Those|He|She|Otherwise|So|Then)\b")
# A longer item is a paragraph that happens to be numbered.
_ITEM_WORDS = 25
_LINE_BREAK = re.compile(r"\s*[\n\f]\s*")
_EMPHASIS = re.compile(r"\*\*(?=\S)(.+?)\*\*")


def quotation(extract: Extract, spans: Sequence[Span], form: str) -> Proposal:
    text = "\n".join(_LINE_BREAK.sub("\n", extract.window[slice(*span)]) for span in spans)
    cited, whole = list(map(extract.cite, spans)), (spans[0][0], spans[-1][1])
    return Proposal("excerpt", form, _EMPHASIS.sub(r"\1", text), cited, extract, whole)


def count_words(extract: Extract, span: Span) -> int:
    return len(extract.window[slice(*span)].split())


def list_at(extract: Extract, position: int) -> Span | None:
    """Return the list that has this position, from the sentence that leads into it."""
    part = extract.part_at(position)
    if len(part.items) < 2:
        return None
    leads = [start for start, _ in extract.sentences if part.start <= start < part.items[0][0]]
    start = leads[-1] if leads else part.items[0][0]
    return (start, part.end) if position >= start else None


def standing_alone(extract: Extract, span: Span) -> Span:
    """Add the list that a sentence leads into, or the sentence that it refers back to."""
    if extract.window.endswith(":", 0, span[1]) and (whole := list_at(extract, span[0])):
        return whole
    earlier = [s for s, end in extract.sentences if extract.part_at(span[0]).start <= s < span[0]]
    if earlier and _REFERS_BACK.match(extract.window, span[0]):
        longer = earlier[-1], span[1]
        return longer if count_words(extract, longer) <= SENTENCE_WORDS else span
    return span


def list_asked_for(question: Question, extract: Extract, span: Span) -> Span | None:
    """A question asks for a whole list if it fits the list's lead-in, and no item in particular."""
    whole, items = list_at(extract, span[0]), extract.part_at(span[0]).items
    is_single = question.answer_type in (AnswerType.AMOUNT, AnswerType.PERSON)
    if not whole or question.kind != Kind.FACT:
        return None
    if count_words(extract, whole) > min(MOST_WORDS, _ITEM_WORDS * len(items)):
        return None
    lead_in = extract.window[whole[0] : items[0][0]]
    shared = content_stems(f"{extract.subject} {lead_in}")
    own = [content_stems(extract.window[slice(*item)]) - shared for item in items]
    particular = [stems & question.key_stems for stems in own]
    singled_out = max(map(len, particular)) - min(map(len, particular))
    fit = len(question.key_stems & content_stems(f"{extract.heading} {lead_in}"))
    if is_single and not (lead_in and fit):
        return None
    return whole if not singled_out or (lead_in and fit > 2 * singled_out) else None


def is_in_another_item(question: Question, extract: Extract, span: Span) -> bool:
    """A reader runs a list's lines together, and may take the one after that which is asked for."""
    items = extract.part_at(span[0]).items
    fits = {
        item: len(question.key_stems & content_stems(extract.window[slice(*item)]))
        for item in items
    }
    own = [fit for (start, end), fit in fits.items() if start < span[1] and end > span[0]]
    return bool(own) and max(own) == 0 < max(fits.values())
