"""Finds the runs of lines that may be tables."""

import re
from collections.abc import Iterator, Sequence

from wikkg_formats.layout.geometry import Line, Rules

_CLAUSE_NUMBER = re.compile(r"\d{1,2}(?:\.\d{1,2})+\.?|\(?\w{1,4}[.)]")
# In ems, from one baseline to the next.
_FARTHEST_ROW, _CLOSE = 3.6, 1.5
_MOST_LONE_LINES = 3


def runs(lines: Sequence[Line], rules: Rules) -> Iterator[tuple[bool, Sequence[Line]]]:
    """Yield all the lines, in runs, each after whether it is tabular."""
    lines = [_with_clause_number(line, rules) for line in lines]
    done = index = 0
    while index < len(lines):
        if len(lines[index].fragments) == 1:
            index += 1
            continue
        start, end = index, _end(lines, index, rules)
        while start > done and _shares_walls(lines[start - 1], lines[index], rules):
            start -= 1
        if start > done:
            yield False, lines[done:start]
        yield True, lines[start:end]
        done = index = end
    if done < len(lines):
        yield False, lines[done:]


def _with_clause_number(line: Line, rules: Rules) -> Line:
    if len(line.fragments) != 2:
        return line
    number, text = line.fragments
    is_heading = line.is_bold and number.text.isdigit() and text.left - number.right < 2 * line.size
    is_clause = _CLAUSE_NUMBER.fullmatch(number.text) and not number.text[:-1].istitle()
    is_entry = number.text.endswith("…")  # of a table of contents
    if rules.walls(number.right, text.left, line.baseline):
        return line
    is_one = is_entry or ((is_clause or is_heading) and not line.has_amounts)
    return Line([number.joined(text)]) if is_one else line


def _end(lines: Sequence[Line], start: int, rules: Rules) -> int:
    row, end = lines[start], start + 1
    for index in range(start + 1, len(lines)):
        line, above = lines[index], lines[index - 1]
        pitch = (line.baseline - above.baseline) / line.size
        if not _shares_walls(line, row, rules):
            is_heading = line.size > row.size * (1.2 if row.has_amounts else 1.5)
            if pitch > _FARTHEST_ROW or is_heading or _is_prose(line, row):
                break
            if len(line.fragments) > 1 and _opens_another(line, row, index > end or pitch > 2.5):
                break
            # Rows of another shape, after a sentence, are another table.
            has_sentence = any(lone.text.count(" ") > 6 for lone in lines[end:index])
            if has_sentence and len(line.fragments) not in (1, len(row.fragments)):
                break
            is_in_a_cell = line.left > row.fragments[0].right or line.text[0].islower()
            if len(line.fragments) == 1 and not (is_in_a_cell and pitch < _CLOSE and end == index):
                if index - end == _MOST_LONE_LINES:
                    break
                continue
        end = index + 1
        row = line if len(line.fragments) > 1 else row
    return end


def _is_prose(line: Line, row: Line) -> bool:
    first, second = row.fragments[:2]
    fragment = line.fragments[0]
    crosses = fragment.left < first.right and fragment.right > second.left
    return crosses and (len(line.fragments) == 1 or fragment.right > second.right)


def _opens_another(line: Line, row: Line, is_apart: bool) -> bool:
    if line.has_amounts or line.text[0].islower():
        return False
    is_header = line.is_bold and not row.is_bold
    return (is_header and (is_apart or row.has_amounts)) or (row.has_amounts and is_apart)


def _shares_walls(line: Line, row: Line, rules: Rules) -> bool:
    inner = rules.walls(row.fragments[0].right, row.fragments[-1].left, row.baseline)
    low, high = sorted((line.baseline, row.baseline))
    return any(
        wall.start < low
        and high - 1 < wall.end
        and not any(f.left < wall.at < f.right for f in line.fragments)
        for wall in inner
    )
