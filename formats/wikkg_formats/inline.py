"""Makes one line of plain text from what a reader has gathered."""

import re

# Noncharacters, which Unicode keeps for a program's own use.
RAISED, LOWERED, PAGE_TURN = "\ufdd0", "\ufdd1", "\ufdd2"

_LIGATURES = dict(zip("ﬀﬁﬂﬃﬄﬅﬆ", ["ff", "fi", "fl", "ffi", "ffl", "st", "st"], strict=True))
# Soft hyphens, zero-width spaces, and control characters that are not white space.
_INVISIBLE = [0xAD, 0x200B, 0x2060, 0xFEFF, *range(9), *range(0xE, 0x1C), 0x7F]
_PLAIN = str.maketrans(_LIGATURES) | dict.fromkeys([*_INVISIBLE, *range(0xD800, 0xE000)])
_SUPERSCRIPT = re.compile(f"{RAISED}([^{RAISED}{LOWERED}]*){LOWERED}")
_AS_IT_SEEMS = re.compile(r"st|nd|rd|th|er|re|e|o|TM|SM|\W*")
_POWER, _LONGEST_MARK = re.compile(r"[-−+]?[\d./]+|[-−+]?\d*[nxk](?:[-−+]\d)?"), 12
_POWERS = str.maketrans("23", "²³")
_PRICE_OR_YEAR = re.compile(r"(?:[$£€¥₹] ?[\d.,]+|\b(?:19|20)\d\d)\Z")


def raised(text: str) -> str:
    return f"{RAISED}{text}{LOWERED}"


def plain(text: str) -> str:
    if not (text.isascii() and text.isprintable()):
        text = text.translate(_PLAIN).replace(LOWERED + RAISED, "")
        text = _SUPERSCRIPT.sub(_superscript, text).replace(RAISED, "").replace(LOWERED, "")
    return " ".join(text.split())


def _superscript(match: re.Match[str]) -> str:
    """Run together, 10⁶ would be 106, and $40 with a footnote $401."""
    before, mark = match.string[max(0, match.start() - 30) : match.start()], match[1].strip()
    after = " " * match[1].endswith(" ")
    if _AS_IT_SEEMS.fullmatch(mark) or len(mark) > _LONGEST_MARK:
        return match[1]
    is_power = _POWER.fullmatch(mark)
    if is_power and before[-1:].isdigit() and not _PRICE_OR_YEAR.search(before):
        return f"^{mark.replace('−', '-')}{after}"
    if is_power and re.search(r"(?:\b|\d)(?:[^\W\d]|[kcm]m|ft|in|yd|mi)\Z", before):
        return (mark.translate(_POWERS) if mark in "23" else f"^{mark}") + after
    return f"[{mark.strip('[]()')}]{after}"
