"""Turns a file's bytes into text."""

import re
from contextlib import suppress

import chardet

from wikkg.errors import InvalidArgument

# ISO's code pages are rare now, and should win only where a page declares one.
_PRIORS = {"cp1252": 1.25} | {f"iso8859-{part}": 0.5 for part in range(1, 17)}
# chardet judges by letters, so in English it takes "£5" for Polish and "8 °C" for Korean.
_ASCII_AND_SIGNS = bytes(range(128)) + "€£¥¢°µ±×÷Ø¼½¾²³§¶©®™‰·•…–—‘’“”«»\xa0".encode("cp1252")
_PRIORS_FOR_SIGNS = {"cp1252": 100.0}


def decode(content: bytes, subject: str = "It") -> str:
    """Return the text, with every line ending as a line feed."""
    guesses = chardet.detect_all(
        content,
        ignore_threshold=True,
        encoding_era=chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO,
        max_bytes=len(content) + 1,
        prefer_superset=True,
        compat_names=False,
    )
    priors = _PRIORS if content.translate(None, _ASCII_AND_SIGNS) else _PRIORS_FOR_SIGNS
    best = max(
        guesses, key=lambda guess: guess["confidence"] * priors.get(guess["encoding"] or "", 1)
    )
    encoding = best["encoding"] or "utf-8"
    if not encoding.startswith("utf") and _is_mostly_utf8(content):
        raise InvalidArgument(f"{subject} mixes UTF-8 with another encoding. Save it as UTF-8.")
    with suppress(UnicodeError):
        if "\0" not in (text := content.decode(encoding)):
            return re.sub(r"\r\n?", "\n", text)
    raise InvalidArgument(f"{subject} is not text in any usual encoding. Save it as UTF-8.")


def _is_mostly_utf8(content: bytes) -> bool:
    """One stray byte would otherwise have every accent and quotation mark garbled."""
    text = content.decode(errors="replace")
    return len(text) - len(text.encode("ascii", "ignore")) > 2 * text.count("\ufffd")
