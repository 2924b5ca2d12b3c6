"""Word's .doc.

office-oxide knows its headers, superscripts and hidden text, and only anydoc its clauses' numbers.
"""

from wikkg_formats.composer import Composer
from wikkg_formats.office import flowing
from wikkg_formats.office.upgrade import upgraded
from wikkg_formats.readers import word


def read(content: bytes, out: Composer) -> None:
    markers = flowing.Flow(flowing.parse(content, "doc")).markers()
    word.read(upgraded(content, "doc")[0], out, markers)
