"""A photograph or a scan."""

from wikkg_formats.composer import Composer
from wikkg_formats.pictures import write_pictures


def read(content: bytes, out: Composer) -> None:
    if not write_pictures([content], out):
        # It is stored under its name, so that the next run need not look at it again.
        out.may_be_blank = True
        out.left_out("OCR found no text in it.")
