"""What readers share."""

import re
from dataclasses import dataclass, field

from wikkg.errors import InvalidArgument

_OPENING_HEADING = re.compile(
    r"\A\s*(?:---\n.*?\n---\s*)?# +([^\n]{1,300}?)[ #]*(?:\n|\Z)", re.DOTALL
)


@dataclass
class Findings:
    """What a converter learns beside the text."""

    title: str = ""
    scanned_pages: list[int] = field(default_factory=list)


def titled(text: str, findings: Findings) -> str:
    if not findings.title and (heading := _OPENING_HEADING.match(text)):
        findings.title = heading[1]
    return text


def locked() -> InvalidArgument:
    return InvalidArgument("It is locked with a password. Save a copy without one.")
