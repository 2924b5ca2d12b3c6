"""A mail's head and body, whichever program saved it."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from wikkg_formats.composer import Composer
from wikkg_formats.readers.html import read_page


def write_letter(
    subject: str,
    people: Mapping[str, str],
    sent: datetime | None,
    bodies: Sequence[tuple[str, bool]],
    out: Composer,
) -> None:
    """Each body comes with whether it is HTML."""
    out.title, out.date = subject, sent.date().isoformat() if sent else ""
    out.field("Subject", subject)
    for name, value in people.items():
        out.field(name, value)
    out.field("Date", f"{sent.day} {sent:%B %Y, %H:%M}" if sent else "")
    for text, is_html in bodies:
        if is_html:
            read_page(text, out)
        else:
            out.verbatim(text.strip(), markdown=True)
