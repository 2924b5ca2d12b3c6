"""Writes pages as blocks, joining what a column or a page has cut."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from wikkg_formats.composer import Composer, Item
from wikkg_formats.inline import PAGE_TURN
from wikkg_formats.layout.columns import regions
from wikkg_formats.layout.geometry import BULLET, Line, Page, Rules
from wikkg_formats.layout.margins import strip_margins
from wikkg_formats.layout.prose import MARKER, Joiner, Paragraph, paragraphs
from wikkg_formats.layout.tables import Grid, Table
from wikkg_formats.layout.tabular import runs

_HEADING_LINES, _HEADING_WORDS = 3, 20
_LEVELS, _LIST_DEPTH, _BOX_BLOCKS = 6, 3, 30


class _Run(NamedTuple):
    page: int
    lines: Sequence[Line] | Table
    opens_region: bool


class _Prose(NamedTuple):
    page: int
    lines: list[Line]
    opens_region: bool


def write_pages(pages: Sequence[Page], out: Composer) -> None:
    lines = [line for page in pages for flow in page.flows for line in flow]
    sizes = Counter[float]()
    for line in lines:
        sizes[round(line.size, 1)] += len(line.text)
    body_size = max(sizes, key=sizes.__getitem__, default=1)
    strip_margins(pages, body_size)
    found = list(_runs(pages))
    blocks = _blocks(found, _leading(found), Joiner(lines))
    is_bold_rare = 2 * sum(len(line.text) for line in lines if line.is_bold) < sizes.total()
    levels = _levels([b for b in blocks if isinstance(b, Paragraph)], body_size, is_bold_rare)

    def is_item(block: Paragraph | Grid) -> bool:
        return (
            isinstance(block, Paragraph)
            and id(block) not in levels
            and bool(MARKER.match(block.text))
        )

    reached = 0
    for (as_list, page), group in groupby(blocks, lambda b: (is_item(b), _page_of(b))):
        for reached in range(reached + 1, page + 1):  # noqa: B020
            out.turn_to(reached, pages[reached - 1].printed)
            for text in pages[reached - 1].margins:
                out.margin(text)
        if as_list:
            out.items(_items([block for block in group if isinstance(block, Paragraph)]))
        for block in () if as_list else group:
            if isinstance(block, Grid):
                out.table(block.rows, block.header_rows, pages=block.pages)
            elif id(block) in levels:
                out.heading(block.text, levels[id(block)])
            elif block.is_field:
                out.field(*block.text.split(":", 1))
            else:
                out.paragraph(block.text)
    for page_left in pages[reached:]:
        for text in page_left.margins:
            out.margin(text)
    out.end_pages(len(pages))


def _page_of(block: Paragraph | Grid) -> int:
    return block.pages[0] if isinstance(block, Grid) else block.page


def _runs(pages: Sequence[Page]) -> Iterator[_Run]:
    last: Table | None = None
    for number, page in enumerate(pages, 1):
        is_top = True
        for direction, flow in enumerate(page.flows):
            rules = Rules() if direction else page.rules
            for region in regions(flow, rules):
                for index, (is_tabular, lines) in enumerate(runs(region, rules)):
                    table = Table(lines, number, rules) if is_tabular else None
                    if not (is_top and table and last and last.take(table)):
                        last = table
                        yield _Run(number, table or lines, not index)
                    is_top = False


def _leading(found: Sequence[_Run]) -> float:
    pitches = Counter(
        round((below.baseline - line.baseline) / line.size, 1)
        for run in found
        if not isinstance(run.lines, Table)
        for line, below in pairwise(run.lines)
        if below.text[0].islower() or below.text[0] > "\u3000"
    )
    return max(pitches, key=pitches.__getitem__, default=1.2)


def _blocks(found: Sequence[_Run], leading: float, join: Joiner) -> list[Paragraph | Grid]:
    blocks: list[Paragraph | Grid] = []
    for run in _settled(found, join):
        if isinstance(run, Grid):
            blocks.append(run)
            continue
        first, *others = paragraphs(run.lines, run.page, leading, join)
        cut = _cut_short(blocks, first) if run.opens_region else None
        blocks += others if cut and cut.take(first, join) else [first, *others]
    return blocks


def _settled(found: Sequence[_Run], join: Joiner) -> Iterator[Grid | _Prose]:
    """What proves to be no table rejoins the prose around it."""
    prose = None
    for page, lines, opens_region in found:
        if isinstance(lines, Table) and (grid := lines.grid(join)):
            yield from [prose] if prose else []
            yield grid
            prose = None
            continue
        placed = lines.placed if isinstance(lines, Table) else ((line, page) for line in lines)
        for line, on_page, *_ in placed:
            if not prose or opens_region or on_page != prose.page:
                yield from [prose] if prose else []
                prose, opens_region = _Prose(on_page, [], opens_region or on_page != page), False
            prose.lines.append(line)
    yield from [prose] if prose else []


def _cut_short(blocks: Sequence[Paragraph | Grid], rest: Paragraph) -> Paragraph | None:
    """Return the paragraph that `rest` may complete. A box beside the text can come between."""
    for block in reversed(blocks[-_BOX_BLOCKS:]):
        if isinstance(block, Paragraph):
            is_beside = block.page == rest.page and rest.text[0].islower()
            is_alike = abs(block.size - rest.size) < 0.05 * rest.size and block.lines > 1
            if is_beside and is_alike:
                return block
    return blocks[-1] if blocks and isinstance(blocks[-1], Paragraph) else None


def _levels(found: Sequence[Paragraph], body_size: float, is_bold_rare: bool) -> dict[int, int]:
    """By a paragraph's identity, the level of each that is a heading. Larger type is higher."""
    styles = {}
    for paragraph in found:
        text, scale = paragraph.text, paragraph.size / body_size
        is_short = paragraph.lines <= _HEADING_LINES and text.count(" ") < _HEADING_WORDS
        is_worded = sum(map(str.isalpha, text)) > max(1, len(text) / 3) and not text[0].islower()
        is_sentence = text[-1] in ",;" or (text[-1] == "." and text.count(" ") > 6)
        is_bold = paragraph.is_bold and is_bold_rare and scale > 0.92
        if not (is_short and is_worded) or is_sentence or paragraph.is_field:
            continue
        if (scale > 1.15 or is_bold) and not (BULLET.match(text) or {"…", PAGE_TURN} & set(text)):
            styles[id(paragraph)] = round(paragraph.size), paragraph.is_bold, text.isupper()
    uses = Counter(styles.values())
    # The odd sizes of covers and charts share the level of the next that is in real use.
    ranks, level, ordered = {}, 1, sorted(uses, reverse=True)
    for style in ordered:
        ranks[style] = min(level, _LEVELS)
        level += uses[style] > 2 or len(ordered) <= _LEVELS
    return {key: ranks[style] for key, style in styles.items()}


def _items(found: Sequence[Paragraph]) -> Iterator[Item]:
    indents: list[float] = []
    for paragraph in found:
        indents = [left for left in indents if left < paragraph.left - paragraph.size / 2]
        marker, _, text = paragraph.text.partition(" ")
        yield Item(
            text, "-" if BULLET.fullmatch(marker) else marker, min(len(indents), _LIST_DEPTH)
        )
        indents.append(paragraph.left)
