"""Word's .docx, by way of HTML."""

import io
from collections.abc import Iterator
from pathlib import Path

import mammoth

from wikkg_formats.readers.base import Findings
from wikkg_formats.readers.html import read_page


def read(path: Path, findings: Findings) -> Iterator[str]:
    html = mammoth.convert_to_html(
        io.BytesIO(path.read_bytes()),
        style_map="p[style-name='Title'] => h1:fresh",
        convert_image=lambda image: [],
    )
    yield read_page(html.value, findings)
