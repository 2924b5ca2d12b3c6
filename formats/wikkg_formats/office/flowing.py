"""Writes a word processor's document, as anydoc has parsed it."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

import anydoc

from wikkg.errors import InvalidArgument
from wikkg_formats.composer import Composer, Item
from wikkg_formats.inline import plain, raised
from wikkg_formats.limits import locked
from wikkg_formats.numbering import numeral
from wikkg_formats.pictures import write_embedded

# By the text of a list item or a heading, the numbers that it is printed with, in order.
Markers = dict[str, deque[str]]

_STYLES = {"lower_alpha": "a", "upper_alpha": "A", "lower_roman": "i", "upper_roman": "I"}
_HEADING_WORDS, _LOWEST_LEVEL = 12, 6
_NUMBERED = re.compile(r"(\d+(?:\.\d+)*\.?) (.+)")


def parse(content: bytes, format: anydoc.Format) -> anydoc.Document:
    try:
        return anydoc.to_document(content, format)
    except anydoc.EncryptedError:
        raise locked() from None
    except anydoc.ResourceLimitError as error:
        raise InvalidArgument(f"It is too large to read ({error.limit}). Split it.") from None


class Flow:
    """With `italic_is_raised`, a format's superscripts have been passed off as italics."""

    def __init__(
        self,
        document: anydoc.Document,
        markers: Markers | None = None,
        italic_is_raised: bool = False,
    ) -> None:
        self._document, self._markers = document, markers or {}
        self._italic_is_raised = italic_is_raised
        self._notes = {note.id: note for note in document.notes}
        self._numbers: dict[str, int] = {}
        self._due: list[str] = []

    def write(self, out: Composer) -> None:
        self._blocks(self._document.blocks, out)
        write_embedded([a.data for a in self._document.assets if "image" in a.media_type], out)

    def markers(self) -> Markers:
        found: Markers = {}
        for block in self._document.blocks:
            entries = self._entries(block.list, 0) if block.list else []
            pairs = [(e.text, e.marker) for e in entries if isinstance(e, Item)]
            if block.kind == "heading" and (numbered := _NUMBERED.fullmatch(self._text([block]))):
                pairs.append((numbered[2], numbered[1]))
            for text, marker in pairs:
                found.setdefault(_key(text), deque()).append(marker)
        return found

    def _blocks(self, blocks: Sequence[anydoc.Block], out: Composer) -> None:
        for block in blocks:
            if block.kind == "heading":
                text = self._text([block])
                out.heading(f"{self._marker(text, '')} {text}", block.level or 1)
            elif block.list:
                self._list(block.list, out)
            elif block.table:
                self._table(block.table, out)
            elif block.kind == "code_block":
                out.code(block.text or "")
            elif block.blocks:
                self._blocks(block.blocks, out)
            elif self._looks_like_heading(block):
                out.heading(self._text([block]), _LOWEST_LEVEL)
            else:
                out.paragraph(self._text([block]))
            while self._due:  # a note stays beside what it is about
                note = self._notes[self._due.pop(0)]
                out.paragraph(f"[{self._numbers[note.id]}] {self._text(note.blocks)}")

    def _list(self, outer: anydoc.List, out: Composer) -> None:
        items: list[Item] = []
        for entry in self._entries(outer, 0):
            if isinstance(entry, Item):
                items.append(entry._replace(marker=self._marker(entry.text, entry.marker)))
                continue
            out.items(items)
            items, (marker, block) = [], entry
            if block.table:
                self._table(block.table, out)
            else:
                out.heading(f"{marker.strip('-')} {self._text([block])}", block.level or 2)
        out.items(items)

    def _entries(self, outer: anydoc.List, depth: int) -> Iterator[Item | tuple[str, anydoc.Block]]:
        """Yield its items, and with their markers the headings and tables among them."""
        for number, item in enumerate(outer.items, outer.start):
            counted = f"{numeral(number, _STYLES.get(outer.marker, '1'))}."
            marker, blocks = (
                "-" if outer.marker == "bullet" else item.marker_label or counted,
                item.blocks,
            )
            for block in blocks:
                heads_a_list = len(blocks) > 1 and not depth and self._looks_like_heading(block)
                if block.list:
                    yield from self._entries(block.list, depth + 1)
                elif block.table or block.kind == "heading" or heads_a_list:
                    yield marker, block
                else:
                    yield Item(self._text([block]), marker, depth)
                marker = " "

    def _marker(self, text: str, otherwise: str) -> str:
        known = self._markers and self._markers.get(_key(text))
        return known.popleft() if known else otherwise

    def _table(self, table: anydoc.Table, out: Composer) -> None:
        grid = table.grid
        if table.kind == "layout" or all(len(slots) < 2 for slots in grid):
            cells = [slot.cell for slots in grid for slot in slots if slot.cell]
            return self._blocks([block for cell in cells for block in cell.blocks], out)
        rows: list[list[str]] = []
        for slots in grid:
            rows.append([])
            for slot in slots:
                merged = "" if slot.cell else rows[slot.origin_row or 0][slot.origin_col or 0]
                rows[-1].append(self._text(slot.cell.blocks) if slot.cell else merged)
        # anydoc's own count is a guess unless the file marks several rows, or sets one in bold.
        is_bold = all(self._is_bold(b) for slot in grid[0] if slot.cell for b in slot.cell.blocks)
        return out.table(rows, table.header_rows if table.header_rows > 1 else int(is_bold))

    def _looks_like_heading(self, block: anydoc.Block) -> bool:
        """Many writers make one with the Bold button."""
        text = "".join(inline.text or "" for inline in block.content or ()).strip()
        is_short = 0 < len(text.split()) <= _HEADING_WORDS and ": " not in text
        return is_short and text[-1] not in ".,;:!" and self._is_bold(block)

    def _is_bold(self, block: anydoc.Block) -> bool:
        runs = [inline for inline in block.content or () if (inline.text or "").strip()]
        return all(run.style and run.style.bold for run in runs)

    def _text(self, blocks: Iterable[anydoc.Block]) -> str:
        pieces = []
        for block in blocks:
            if block.list:
                for entry in self._entries(block.list, 0):
                    is_item = isinstance(entry, Item)
                    pieces.append(f"{entry[1]} {entry[0]}" if is_item else self._text([entry[1]]))  # type: ignore[list-item]
            elif block.table:
                for slots in block.table.grid:
                    pieces.append(
                        ", ".join(self._text(s.cell.blocks) for s in slots if s.cell) + ";"
                    )
            elif (content := block.content) is not None:
                pieces.append("".join(map(self._inline, content)))
            else:
                pieces.append(block.text or self._text(block.blocks or ()))
        return "\n".join(pieces)

    def _inline(self, inline: anydoc.Inline) -> str:
        match inline.kind:
            case "text":
                style, text = inline.style, inline.text or ""
                if style and style.strike:
                    return ""
                return raised(text) if self._italic_is_raised and style and style.italic else text
            case "link":
                return "".join(map(self._inline, inline.content or ()))
            case "note_ref" if inline.note_id in self._notes:
                if inline.note_id not in self._numbers:
                    self._numbers[inline.note_id] = len(self._numbers) + 1
                    self._due.append(inline.note_id)
                return f"[{self._numbers[inline.note_id]}]"
            case "checkbox":
                return "[x] " if inline.checked else "[ ] "
            case "line_break":
                return "\n"
        return inline.text or ""


def _key(text: str) -> str:
    return re.sub(r"\W", "", plain(text))[:40]
