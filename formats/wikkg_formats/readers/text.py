"""Plain text."""

from wikkg_formats.charsets import decode
from wikkg_formats.composer import Composer
from wikkg_formats.limits import check_text_size


def read(content: bytes, out: Composer) -> None:
    out.verbatim(decoded(content, out), markdown=False)


def decoded(content: bytes, out: Composer) -> str:
    check_text_size(out.settings, len(content) // 2 - 1)  # it may be UTF-16
    return decode(content)
