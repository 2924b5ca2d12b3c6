"""Puts the columns of a page in reading order. A table's columns stay together."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from wikkg_formats.layout.geometry import Fragment, Line, Rules
from wikkg_formats.structure.values import kind_of

_GUTTERS_TRIED = 6
# A gap of this many ems across all the columns ends them.
_BREAK = 3.2
_MOST_CUTS, _TALLEST_ROW = 12, 9


class _Cut(NamedTuple):
    merit: int
    gutter: float
    start: int
    end: int


def regions(lines: Sequence[Line], rules: Rules, cuts: int = 0) -> Iterator[Sequence[Line]]:
    """Yield the runs of lines that are each read from top to bottom."""
    if not (cut := max(_cuts(lines, rules), default=None)) or cuts == _MOST_CUTS:
        yield from [lines] if lines else []
        return
    beside = lines[cut.start : cut.end]
    left, right = (_side(beside, cut.gutter, is_right) for is_right in (False, True))
    for part in (lines[: cut.start], left, right, lines[cut.end :]):
        yield from regions(part, rules, cuts + 1)


def _side(lines: Sequence[Line], gutter: float, is_right: bool) -> list[Line]:
    kept = ([f for f in line.fragments if (f.left > gutter) == is_right] for line in lines)
    return [Line(fragments) for fragments in kept if fragments]


def _cuts(lines: Sequence[Line], rules: Rules) -> Iterator[_Cut]:
    margin = min((line.left for line in lines), default=0)
    edges = Counter(
        round(f.left / f.size) * f.size
        for line in lines
        for f in line.fragments
        if f.left > margin + 5 * f.size
    )
    for edge, count in edges.most_common(_GUTTERS_TRIED):
        near = [f for line in lines for f in line.fragments if abs(f.left - edge) <= f.size / 2]
        if count < 2 or not near:
            continue
        gutter = min(f.left - 0.3 * f.size for f in near)
        for start, end in _clear_runs(lines, gutter):
            for first, last in _unruled(lines, start, end, gutter, rules):
                if merit := _merit(lines[first:last], gutter):
                    yield _Cut(merit, gutter, first, last)


def _unruled(
    lines: Sequence[Line], start: int, end: int, gutter: float, rules: Rules
) -> list[tuple[int, int]]:
    """Rules across a gutter make it a table's, except where they are far apart."""
    size = lines[start].size
    top, bottom = lines[start].baseline - 2 * size, lines[end - 1].baseline + size
    crossing = (
        r for r in rules.across(top, bottom) if r.start < gutter - 2 * size < gutter < r.end
    )
    baselines = [line.baseline for line in lines[start:end]]
    edges = {start + bisect_left(baselines, rule.at) for rule in crossing}
    if len(edges) < 3:
        return [(start, end)]
    stretches = pairwise(sorted({start, end, *edges}))
    return [(first, last) for first, last in stretches if last - first > _TALLEST_ROW]


def _clear_runs(lines: Sequence[Line], gutter: float) -> Iterator[tuple[int, int]]:
    start = 0
    for index, line in enumerate([*lines, None]):
        crosses = line is None or any(f.left < gutter < f.right for f in line.fragments)
        is_far = line and index and line.baseline - lines[index - 1].baseline > _BREAK * line.size
        if crosses or is_far:
            end = index
            # A heading under the columns belongs to what follows them.
            if line and end - start > 2 and lines[end - 1].right < gutter:
                last, above = lines[end - 1], lines[end - 2]
                end -= last.baseline - above.baseline > 1.8 * last.size
            if end - start > 1:
                yield start, end
            start = index + crosses


def _merit(lines: Sequence[Line], gutter: float) -> int:
    """Count the lines that run on beside a gutter, or return 0 if it is a table's."""
    sides = _side(lines, gutter, False), _side(lines, gutter, True)
    left, right = [line.fragments[-1] for line in sides[0]], [s.fragments[0] for s in sides[1]]
    if len(left) < 2 or len(right) < 2:
        return 0
    counts = [sum(map(_runs_on, side, side[1:])) for side in (left, right)]
    shares = [count / len(side) for count, side in zip(counts, (left, right), strict=True)]
    if min(counts) >= 2 and min(shares) >= 0.25:
        return sum(counts)
    prose, other = (left, right) if shares[0] > shares[1] else (right, left)
    is_prose = max(counts) >= 3 and max(shares) >= 0.4
    return sum(counts) if is_prose and not _are_rows(prose, other) else 0


def _runs_on(fragment: Fragment, below: Fragment) -> bool:
    text = fragment.text
    is_long = text.count(" ") >= 3 or (len(text) >= 10 and text[-1] > "\u3000")
    is_close = below.baseline - fragment.baseline < 2.5 * fragment.size
    opens = below.text[0].isupper() and not (text[-1].islower() and text.count(" ") >= 6)
    return is_long and is_close and not opens and text[-1] not in ".:!?。"


def _are_rows(prose: Sequence[Fragment], other: Sequence[Fragment]) -> bool:
    """A row's cells begin level with each other, or a number ends level with its name."""
    openings = [prose[0], *(b for a, b in pairwise(prose) if not _runs_on(a, b))]
    starts = [f for f in other if not f.text[0].islower()]

    def is_level(fragment: Fragment) -> bool:
        is_value = kind_of(fragment.text) == "amount" or 2 * len(other) <= len(prose)
        among = prose if is_value else openings
        return any(abs(fragment.baseline - f.baseline) < 0.3 * f.size for f in among)

    return sum(map(is_level, starts)) >= 0.7 * len(starts) > 0
