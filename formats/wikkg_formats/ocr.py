"""Finds the lines of text in a picture, with PP-OCR's models, which come with RapidOCR."""

import math
import os
import statistics
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from wikkg_formats.layout.geometry import Fragment, Page, lines_of

LONGEST_SIDE = 2000
# Upright print scores about 0.98.
_SURE, _LEGIBLE = 0.85, 0.6
# A line's box is taller than its type, and varies with its letters.
_SIZE_OF_BOX, _SAME_SIZE = 0.75, 1.35


class _Found(NamedTuple):
    # Clockwise from the top left.
    corners: Any
    text: str
    score: float

    @property
    def width(self) -> float:
        return math.dist(self.corners[0], self.corners[1])

    @property
    def height(self) -> float:
        return math.dist(self.corners[0], self.corners[3])


@cache
def _engine() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or ONNX Runtime would report to its makers
    from rapidocr import RapidOCR

    return RapidOCR(
        params={
            "Global.use_cls": False,
            "Global.text_score": 0,
            "Global.log_level": "critical",
            # At full size, finding the lines takes three times as long, and misses large type.
            "Det.limit_type": "max",
            "Det.limit_side_len": 1280,
            # Each thread's stack counts against the converter's memory.
            "EngineConfig.onnxruntime.intra_op_num_threads": min(4, os.cpu_count() or 1),
        }
    )


def recognise(image: Image.Image, scale: float = 1) -> Page:
    """`scale` is how many pixels make one of the page's points."""
    image = _on_white(image)
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    found = _find(image)
    if 2 * sum(line.height > 1.5 * line.width for line in found) > len(found):
        found = _find(image := image.rotate(90, expand=True))
    if found and _certainty(found) < _SURE:
        found = max(found, _find(image.rotate(180)), key=_certainty)
    fragments = _straightened([line for line in found if line.score >= _LEGIBLE], scale)
    return Page([lines_of(fragments)] if fragments else [], 0, image.height / scale)


def _on_white(image: Image.Image) -> Image.Image:
    if not image.has_transparency_data:
        return image.convert("RGB")
    white = Image.new("RGBA", image.size, "white")
    return Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")


def _find(image: Image.Image) -> list[_Found]:
    if min(image.size) < 8:
        return []
    result = _engine()(np.asarray(image)[:, :, ::-1])
    if not getattr(result, "txts", None):
        return []
    lines = map(_Found, result.boxes, result.txts, result.scores)
    return [line for line in lines if line.text.strip()]


def _certainty(found: list[_Found]) -> float:
    return sum(line.score * line.width for line in found) / (sum(f.width for f in found) or 1)


def _straightened(found: list[_Found], scale: float) -> list[Fragment]:
    if not found:
        return []
    longest = sorted(found, key=lambda line: -line.width)[: len(found) // 3 + 1]
    skew = statistics.median(math.atan2(*(f.corners[1] - f.corners[0])[::-1]) for f in longest)
    turn = np.array([[math.cos(skew), -math.sin(skew)], [math.sin(skew), math.cos(skew)]])
    usual, fragments = statistics.median(line.height for line in found), []
    for line in found:
        xs, ys = (line.corners @ turn).T / scale
        size = _SIZE_OF_BOX * (line.height if line.height > _SAME_SIZE * usual else usual) / scale
        baseline = float(ys.mean()) + 0.3 * size
        fragments.append(
            Fragment(line.text, float(xs.min()), float(xs.max()), baseline, max(1, round(size)))
        )
    return fragments
