"""PowerPoint's .pptx."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pptx

from wikkg_formats.readers.base import Findings
from wikkg_formats.readers.rows import named_rows


def read(path: Path, findings: Findings) -> Iterator[str]:
    for slide in pptx.Presentation(str(path)).slides:
        title = slide.shapes.title
        parts = [f"# {' '.join(title.text.split())}"] if title and title.text.strip() else []
        parts += _shape_texts(shape for shape in slide.shapes if shape != title)
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame):
            parts.append(notes.text)
        yield "\n\n".join(filter(str.strip, parts)).replace("\v", "\n") + "\n\n\f"


def _shape_texts(shapes: Iterable[Any]) -> Iterator[str]:
    for shape in shapes:
        if hasattr(shape, "shapes"):
            yield from _shape_texts(shape.shapes)
        elif getattr(shape, "has_table", False):
            yield "".join(named_rows([cell.text for cell in row.cells] for row in shape.table.rows))
        elif shape.has_text_frame:
            yield shape.text_frame.text
