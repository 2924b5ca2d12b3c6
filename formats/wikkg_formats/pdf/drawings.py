"""A page's rules and pictures."""

import ctypes
from collections.abc import Iterator
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from wikkg_formats.layout.geometry import Rule, Rules
from wikkg_formats.pdf.words import upright

Point = tuple[float, float]

# In points.
_THIN, _SHORTEST = 2.5, 4
_PALE = 224
# More than this is a drawing, and no table's grid.
_MOST_SEGMENTS, _MOST_OBJECTS, _DEEPEST = 2000, 20_000, 4


class Drawings:
    def __init__(self, page: Any, turns: int) -> None:
        self.picture_area, self.paths = 0.0, 0
        self._turns = turns
        self._horizontal: list[Rule] = []
        self._vertical: list[Rule] = []
        self._bounds = [ctypes.c_float() for _ in range(4)]
        self._colour = [ctypes.c_uint() for _ in range(4)]
        self._fill, self._is_stroked = ctypes.c_int(), ctypes.c_int()
        count = min(raw.FPDFPage_CountObjects(page.raw), _MOST_OBJECTS)
        for index in range(count):
            self._visit(raw.FPDFPage_GetObject(page.raw, index), pdfium.PdfMatrix(), 0)
        self.rules = Rules(_merged(self._horizontal), _merged(self._vertical))

    def _visit(self, drawn: Any, outer: Any, depth: int) -> None:
        kind = raw.FPDFPageObj_GetType(drawn)
        if kind == raw.FPDF_PAGEOBJ_FORM and depth < _DEEPEST:
            matrix = _matrix(drawn).multiply(outer)
            for index in range(min(raw.FPDFFormObj_CountObjects(drawn), _MOST_OBJECTS)):
                self._visit(raw.FPDFFormObj_GetObject(drawn, index), matrix, depth + 1)
        elif kind in (raw.FPDF_PAGEOBJ_PATH, raw.FPDF_PAGEOBJ_IMAGE):
            raw.FPDFPageObj_GetBounds(drawn, *self._bounds)
            bounds = [bound.value for bound in self._bounds]
            left, bottom, right, top = outer.on_rect(*bounds) if depth else bounds
            if kind == raw.FPDF_PAGEOBJ_IMAGE:
                self.picture_area += (right - left) * (top - bottom)
                return
            self.paths += 1
            if self._is_shading(drawn):
                return
            if min(right - left, top - bottom) <= _THIN:
                self._add((left, bottom), (right, top))
            elif self.paths < _MOST_OBJECTS:
                self._add_outline(drawn, outer)

    def _is_shading(self, path: Any) -> bool:
        raw.FPDFPath_GetDrawMode(path, self._fill, self._is_stroked)
        raw.FPDFPageObj_GetFillColor(path, *self._colour)
        return not self._is_stroked.value and sum(c.value for c in self._colour[:3]) > 3 * _PALE

    def _add_outline(self, path: Any, outer: Any) -> None:
        """A stroked path's straight sides are rules, and so are a filled one's thin pieces."""
        is_stroked = self._is_stroked
        count = raw.FPDFPath_CountSegments(path)
        if count > _MOST_SEGMENTS or not (is_stroked.value or count > 6):
            return
        for points in _straight_runs(path, count, _matrix(path).multiply(outer)):
            if is_stroked.value:
                for index in range(1, len(points)):
                    self._add(points[index - 1], points[index])
            else:
                xs, ys = zip(*points, strict=True)
                self._add((min(xs), min(ys)), (max(xs), max(ys)))

    def _add(self, one: Point, other: Point) -> None:
        (x0, y0), (x1, y1) = upright(*one, self._turns), upright(*other, self._turns)
        width, height = abs(x1 - x0), abs(y1 - y0)
        if height <= _THIN and width >= _SHORTEST:
            self._horizontal.append(Rule(round((y0 + y1) / 2), min(x0, x1), max(x0, x1)))
        elif width <= _THIN and height >= _SHORTEST:
            self._vertical.append(Rule(round((x0 + x1) / 2), min(y0, y1), max(y0, y1)))


def _matrix(drawn: Any) -> Any:
    raw.FPDFPageObj_GetMatrix(drawn, matrix := raw.FS_MATRIX())
    return pdfium.PdfMatrix.from_raw(matrix)


def _straight_runs(path: Any, count: int, matrix: Any) -> Iterator[list[Point]]:
    x, y, points = ctypes.c_float(), ctypes.c_float(), list[Point]()
    for index in range(count):
        segment = raw.FPDFPath_GetPathSegment(path, index)
        if raw.FPDFPathSegment_GetType(segment) != raw.FPDF_SEGMENT_LINETO:
            yield from [points] * (len(points) > 1)
            points = []
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        points.append(matrix.on_point(x.value, y.value))
    yield from [points] * (len(points) > 1)


def _merged(rules: list[Rule]) -> list[Rule]:
    """A table's borders are often drawn a cell at a time."""
    merged: list[Rule] = []
    for rule in sorted(rules):
        if merged and merged[-1].at == rule.at and rule.start < merged[-1].end + _THIN:
            merged[-1] = merged[-1]._replace(end=max(merged[-1].end, rule.end))
        else:
            merged.append(rule)
    return merged
