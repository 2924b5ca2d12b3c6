"""Tells when a passage only repeats another document's.

Two versions of a policy may differ in one number or one word, and then both must be seen. So a
copy may have a few words more or fewer, but none in place of another, and none that carries weight.
"""

from collections.abc import Collection
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import Indel

from wikkg.v1.retriever_pb2 import Hit
from wikkg_runtime.text.analysers import Analyser, is_english
from wikkg_runtime.text.words import fold

_LIKENESS = 0.85
_MARKS = ".,;:!?()[]\"'“”‘’*_#|…"
_WEIGHTY = frozenset(
    """no not never nor neither without except unless only cannot longer formerly superseded
    one two three four five six seven eight nine ten twelve half hundred thousand million
    """.split()  # noqa: SIM905
)


class _Seen(NamedTuple):
    hit: Hit
    words: list[str]
    # A character for each word, since strings are compared fastest.
    spelling: str
    subject: set[str]


class Duplicates:
    """Takes hits best first. With `lossless`, a copy may not have a word more than its original."""

    def __init__(self, query: str, analyser: Analyser, *, lossless: bool) -> None:
        self._analyser, self._asked = analyser, analyser.content_stems(query)
        self._lossless = lossless
        self._seen: list[_Seen] = []
        self._spellings: list[str] = []
        self._characters: dict[str, str] = {}

    def original_of(self, hit: Hit) -> Hit | None:
        """Return the earlier hit that this one repeats. If there is none, it becomes one."""
        new = self._read(hit)
        alike = process.extract(
            new.spelling,
            self._spellings,
            scorer=Indel.normalized_similarity,
            score_cutoff=_LIKENESS,
            limit=None,
        )
        for _, _, index in alike if new.words else ():
            if self._repeats(new, self._seen[index]):
                return self._seen[index].hit
        self._seen.append(new)
        self._spellings.append(new.spelling)
        return None

    def _read(self, hit: Hit) -> _Seen:
        words = [word for token in fold(hit.text).split() if (word := token.strip(_MARKS))]
        known = self._characters
        spelling = "".join(
            known.get(w) or known.setdefault(w, chr(len(known) % 0x10FFFF)) for w in words
        )
        return _Seen(hit, words, spelling, self._analyser.content_stems(hit.title) & self._asked)

    def _repeats(self, new: _Seen, old: _Seen) -> bool:
        if new.hit.document_id == old.hit.document_id or not new.subject <= old.subject:
            return False
        # The same words under another heading are about something else.
        ours, theirs = (set(seen.hit.context.split(" › ")) - {""} for seen in (new, old))
        if not (ours <= theirs or theirs <= ours):
            return False
        edits = Indel.editops(old.spelling, new.spelling)
        lacked = [old.words[edit.src_pos] for edit in edits if edit.tag == "delete"]
        added = [new.words[edit.dest_pos] for edit in edits if edit.tag == "insert"]
        if added and (lacked or self._lossless):
            return False
        return not self._carry_weight([*lacked, *added])

    def _carry_weight(self, words: Collection[str]) -> bool:
        text = " ".join(words)
        has_negation = any(word in _WEIGHTY or word.endswith(("n't", "n’t")) for word in words)
        # In other languages, we do not know the words that turn a sentence round.
        is_unknown = bool(words) and not is_english(self._analyser.language)
        is_asked = bool(self._analyser.content_stems(text) & self._asked)
        return has_negation or is_unknown or is_asked or any(map(str.isdigit, text))
