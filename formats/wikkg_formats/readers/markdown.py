"""Markdown."""

import re

from wikkg_formats.composer import Composer
from wikkg_formats.readers.text import decoded
from wikkg_formats.structure.documents import without_struck

_AFTER_FRONT_MATTER = re.compile(r"\s*---\n.{0,5000}?\n---\s*# +([^\n]+?)[ #]*$", re.S | re.M)


def read(content: bytes, out: Composer) -> None:
    text = without_struck(decoded(content, out))
    if title := _AFTER_FRONT_MATTER.match(text):
        out.title = title[1]
    out.verbatim(text, markdown=True)
