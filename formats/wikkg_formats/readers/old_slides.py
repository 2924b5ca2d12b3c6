"""PowerPoint's .ppt."""

from wikkg_formats.composer import Composer
from wikkg_formats.office.upgrade import upgraded
from wikkg_formats.readers import slides


def read(content: bytes, out: Composer) -> None:
    copy, hidden = upgraded(content, "ppt")
    slides.read(copy, out, hidden)
