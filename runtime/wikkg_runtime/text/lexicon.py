"""How often English writes a word in lower case, and how often with a capital.

That tells a name from a word where there are no capitals to go by, and a word from a typing error.
"""

import math
from functools import cache
from importlib import resources

# About 30 times in a million words.
_COMMON_COUNT = 400


@cache
def _counts() -> dict[str, tuple[int, int]]:
    table = resources.files("wikkg_runtime.text").joinpath("lexicon.tsv").read_text("utf-8")
    rows = (line.split("\t") for line in table.splitlines())
    return {word: (int(lower), int(capitalised)) for word, lower, capitalised in rows}


def commonness(word: str) -> float:
    """From 0 for a word never seen in lower case to about 1 for "the"."""
    return math.log1p(_counts().get(word, (0, 0))[0]) / 14


def capital_share(word: str) -> float:
    """The share of its uses within a sentence that are capitalised. An unseen word is a name."""
    lower, capitalised = _counts().get(word, (0, 0))
    return (capitalised + 0.9) / (lower + capitalised + 1)


def is_common(word: str) -> bool:
    return _counts().get(word, (0, 0))[0] >= _COMMON_COUNT


def is_word(word: str) -> bool:
    """Say whether English has it as an ordinary word, even a rare one."""
    return is_common(word) or capital_share(word) < 0.5


def is_known(word: str) -> bool:
    """Say whether English has it at all, as a word or as a name."""
    return word in _counts()
