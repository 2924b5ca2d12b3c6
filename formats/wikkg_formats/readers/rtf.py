"""Rich Text. anydoc reads it, once what it would pass over is put in words that it knows."""

import re

from wikkg_formats.composer import Composer
from wikkg_formats.dates import day_of
from wikkg_formats.office import flowing

_CONTROL = re.compile(
    rb"\\\\|\\(v|deleted|i|super|sub|nosupersub|header[lrf]?|footer[lrf]?)(0?)(?![a-z\d])"
)
_REWRITTEN = {
    b"v": rb"\strike%b",
    b"deleted": rb"\strike%b",
    b"super": rb"\i%b",
    b"nosupersub": rb"\i0%b",
    b"sub": rb"\i0%b",
}
_REVISED = re.compile(rb"\\(?:revtim|creatim)\\yr(\d{4})\\mo(\d\d?)\\dy(\d\d?)")


def read(content: bytes, out: Composer) -> None:
    stamps = ("{:04}{:02}{:02}".format(*map(int, parts)) for parts in _REVISED.findall(content))
    out.date = max(map(day_of, stamps), default="")
    document = flowing.parse(_CONTROL.sub(_rewritten, content), "rtf")
    flowing.Flow(document, italic_is_raised=True).write(out)


def _rewritten(control: re.Match[bytes]) -> bytes:
    """Italics, headers and footers become ordinary text, by a word that changes nothing."""
    word, off = control.groups()
    return _REWRITTEN.get(word, rb"\noproof%b") % off if word else control[0]
