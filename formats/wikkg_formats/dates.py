"""The date that a document states."""

import re

from wikkg_formats.structure.values import DATE, iso_date

_OPENING_CHARACTERS = 1500
# In order of trust. Any other date is one that the text merely mentions.
_LEADS = [
    r"\b(?:effective|in force|in effect|takes effect|valid from|applies from)\b[^.\n\d]{0,20}",
    r"\b(?:dated|issued|published|revised|updated|adopted|held|made)\b[^.\n\d]{0,16}",
    r"^\W*(?:(?:issue|revision|invoice|report|meeting) )?date\W+(?:\w+day,? )?",
    r"^(?:#+ [^\n]{0,100}?|\W*(?:\w+day,? )?)(?=[^\n]{6,20}$)",
]
_STATEMENTS = [re.compile(f"{lead}({DATE.pattern})", re.I | re.M) for lead in _LEADS]


def stated_date(text: str) -> str:
    for statement in _STATEMENTS:
        for found in statement.finditer(text[:_OPENING_CHARACTERS]):
            if date := iso_date(found[1]):
                return date
    return ""


def day_of(timestamp: str) -> str:
    """Return the day of an ISO timestamp or a PDF's, or "" if it is neither."""
    found = re.match(r"(?:D:)?(\d{4})-?(\d\d)-?(\d\d)", timestamp.strip())
    return iso_date("-".join(found.groups())) if found else ""
