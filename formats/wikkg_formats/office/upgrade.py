"""Turns a file of Office 97 to 2003 into one of today's."""

import tempfile
from pathlib import Path
from typing import Literal

import office_oxide

from wikkg_formats.limits import locked


def upgraded(content: bytes, format: Literal["doc", "ppt"]) -> tuple[bytes, set[int]]:
    """Return it, and the numbers of any hidden slides, which the copy does not mark."""
    try:
        document = office_oxide.Document.from_bytes(content, format)
    except office_oxide.OfficeOxideError as error:
        if "encrypt" in str(error).lower():
            raise locked() from None
        raise
    with tempfile.NamedTemporaryFile(suffix=f".{format}x") as saved:
        document.save_as(saved.name)
        slides = document.to_ir()["sections"] if format == "ppt" else []
        hidden = {number for number, slide in enumerate(slides, 1) if slide.get("hidden")}
        return Path(saved.name).read_bytes(), hidden
