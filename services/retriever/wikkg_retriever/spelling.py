"""Respells what a query has and a collection lacks, from the words of the documents in view.

Terms are stored as hashes, so there is no vocabulary to look through. Instead every word one slip
away is looked up, and a passage that has one gives its spelling.
"""

import re
import string
from collections import Counter
from collections.abc import Iterable

from wikkg_retriever.scoring.terms import phrase
from wikkg_retriever.stores.protocols import View
from wikkg_runtime.text import lexicon
from wikkg_runtime.text.codes import Code, codes_in
from wikkg_runtime.text.words import fold

_WORD = re.compile(r"(?<![\w'’-])[^\W\d_]{5,24}(?![\w+#])")
_LETTERS = re.compile(r"[^\W\d_]+")
_MOST_WORDS, _PASSAGES_READ, _SHORT_WORD = 4, 10, 5


def corrections(view: View, query: str) -> dict[str, str]:
    """Return the collection's spelling, by what was typed."""
    analyser, codes = view.encoders.analyser, [c for c in codes_in(query) if c.spellings[1:]]
    words = [
        word
        for word in dict.fromkeys(_WORD.findall(query))
        if not word.isupper() and word.lower() != word.upper() and not _is_known(fold(word))
    ]
    typed = [*words, *(code.typed for code in codes)]
    counts, _ = view.count([[phrase(text, analyser)] for text in typed], []) if typed else ([], [])
    lacking = {text for text, count in zip(typed, counts, strict=True) if not count}
    found = {code.typed: _code_as_written(view, code) for code in codes if code.typed in lacking}
    for word in [word for word in words if word in lacking][:_MOST_WORDS]:
        found[word] = _nearest_word(view, fold(word))
    return {text: spelling for text, spelling in found.items() if spelling}


def _is_known(word: str) -> bool:
    """A real word that no document has is no typing error, though one like it may be there."""
    stems = (word.removesuffix(ending) for ending in ("", "s", "es", "ed", "d", "ing", "ly"))
    return any(map(lexicon.is_known, stems))


def _texts_with(view: View, spellings: Iterable[str]) -> list[str]:
    wanted = {phrase(spelling, view.encoders.analyser) for spelling in spellings}
    refs = sorted(view.best_by_phrases(dict.fromkeys(sorted(wanted), 1), _PASSAGES_READ))
    return [f"{title}\n{passage.context}\n{passage.text}" for title, passage in view.passages(refs)]


def _code_as_written(view: View, code: Code) -> str:
    texts = _texts_with(view, code.spellings[1:])
    written = (re.search(code.pattern.pattern, text, re.IGNORECASE) for text in texts)
    return next((found[0] for found in written if found), "")


def _nearest_word(view: View, word: str) -> str:
    slips = _slips(word)
    uses = Counter(
        written
        for text in _texts_with(view, slips)
        for written in _LETTERS.findall(text)
        if fold(written) in slips
    )
    return max(uses, key=uses.__getitem__, default="")


def _slips(word: str) -> set[str]:
    """Return what is a letter more, a letter fewer, another letter or a swap away."""
    script = ord(max(word))
    letters = string.ascii_lowercase if word.isascii() else _letters_of(script)
    cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    slips = {a + b[1:] for a, b in cuts} | {a + b[1:2] + b[:1] + b[2:] for a, b in cuts}
    slips |= {a + letter + b for a, b in cuts for letter in letters}
    # Another letter at the start of a word, or anywhere in a short one, mostly makes another word.
    if len(word) > _SHORT_WORD:
        slips |= {a + letter + b[1:] for a, b in cuts[1:] for letter in letters}
    return slips - {word}


def _letters_of(script: int) -> set[str]:
    return {
        fold(chr(code))
        for code in range(script & ~0x7F, (script & ~0x7F) + 0x80)
        if chr(code).islower()
    }
