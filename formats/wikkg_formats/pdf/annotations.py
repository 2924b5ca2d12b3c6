"""What has been typed into a page's form, and what has been struck out on it."""

import ctypes
from collections.abc import Callable, Sequence
from typing import Any

import pypdfium2.raw as raw

from wikkg_formats.layout.geometry import Fragment, Rule
from wikkg_formats.pdf.words import upright

_TICKED = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_PASSWORD = 1 << 13
_SIZE = 10


class Annotations:
    def __init__(self, page: Any, form: Any, turns: int, words: Sequence[Fragment]) -> None:
        self.values: list[Fragment] = []
        self.strikes: list[Rule] = []
        self._form, self._turns, self._words = form, turns, words
        for index in range(raw.FPDFPage_GetAnnotCount(page.raw)):
            annotation = raw.FPDFPage_GetAnnot(page.raw, index)
            if not raw.FPDFAnnot_GetFlags(annotation) & raw.FPDF_ANNOT_FLAG_HIDDEN:
                self._read(annotation)
            raw.FPDFPage_CloseAnnot(annotation)

    def _read(self, annotation: Any) -> None:
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        if kind == raw.FPDF_ANNOT_STRIKEOUT:
            for index in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
                raw.FPDFAnnot_GetAttachmentPoints(annotation, index, quad := raw.FS_QUADPOINTSF())
                xs, ys = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)
                left, top, right, bottom = self._box(min(xs), min(ys), max(xs), max(ys))
                self.strikes.append(Rule((top + bottom) / 2, left, right))
        elif kind == raw.FPDF_ANNOT_FREETEXT:
            self._place(
                annotation, _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents"), ""
            )
        elif kind == raw.FPDF_ANNOT_WIDGET and (form := self._form):
            field = raw.FPDFAnnot_GetFormFieldType(form, annotation)
            value = _string(raw.FPDFAnnot_GetFormFieldValue, form, annotation)
            if field in _TICKED:
                value = "[x]" if raw.FPDFAnnot_IsChecked(form, annotation) else "[ ]"
            name = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, annotation)
            name = name or _string(raw.FPDFAnnot_GetFormFieldName, form, annotation)
            if not raw.FPDFAnnot_GetFormFieldFlags(form, annotation) & _PASSWORD:
                self._place(annotation, value, name)

    def _place(self, annotation: Any, value: str, name: str) -> None:
        """A value stands on the line of its label. With none near, it brings its field's name."""
        if not (value := " ".join(value.split())):
            return
        raw.FPDFAnnot_GetRect(annotation, rect := raw.FS_RECTF())
        left, top, right, bottom = self._box(rect.left, rect.bottom, rect.right, rect.top)
        level = [word for word in self._words if top < word.baseline < bottom + 0.3 * word.size]
        label = min(
            level, key=lambda w: min(abs(left - w.right), abs(w.left - right)), default=None
        )
        size = label.size if label else _SIZE
        above = (w for w in self._words if top - 1.5 * w.size < w.baseline <= top)
        if name and not label and not any(word.overlaps(left, right) for word in above):
            value = f"{name}: {value}"
        baseline = label.baseline if label else min(bottom, top + size)
        right = min(right, left + len(value) * size / 2)
        self.values.append(Fragment(value, left + 0.2 * size, right, baseline, size))

    def _box(self, *corners: float) -> tuple[float, float, float, float]:
        points = (
            upright(corners[0], corners[1], self._turns),
            upright(corners[2], corners[3], self._turns),
        )
        xs, ys = zip(*points, strict=True)
        return min(xs), min(ys), max(xs), max(ys)


def _string(get: Callable[..., int], *arguments: Any) -> str:
    buffer = ctypes.create_string_buffer(size := get(*arguments, None, 0))
    get(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return buffer.raw[:-2].decode("utf-16-le", "replace")
