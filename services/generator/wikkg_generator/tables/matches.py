"""Selects rows by the cells that a question names, alone and together."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

from wikkg_generator.tables.grid import Column, Grid
from wikkg_generator.tables.selection import Rows, Selection, bucket, flags
from wikkg_generator.tables.wording import Mask, Match, Wording, first_of, union

_MOST_MATCHES = 7


def matches_in(grid: Grid, wording: Wording) -> list[Selection]:
    """Return the rows whose cell in some column has words of the question, best first."""
    found = [it for column in grid.searched for it in _in_column(grid, wording, column)]
    found.sort(key=lambda scored: -scored[0])
    best = enumerate(selection for _, selection in found[:_MOST_MATCHES])
    return [selection.with_feature(f"match rank:{min(rank, 3)}") for rank, selection in best]


def both(first: Selection, second: Selection) -> Selection | None:
    if first.used & second.used or set(first.columns) & set(second.columns):
        return None
    others = set(second.rows)
    rows, *parts = (tuple(filter(others.__contains__, it)) for it in (first.rows, *first.parts))
    if not rows:
        return None
    narrows = f"and narrows:{len(rows) < len(first.rows)}"
    return Selection(
        first.kind if first.kind != "match" else "matches",
        rows,
        first.used | second.used,
        first.columns + second.columns,
        f"{first.description} and {second.description}",
        (*first.features, *(f"and {it}" for it in second.features[:3]), narrows),
        tuple(filter(None, parts)),
    )


def choices_among(wording: Wording, matches: Sequence[Selection]) -> Iterator[Selection]:
    """Several values of one column, or everything from one to another."""
    for group in [*combinations(matches, 2), *combinations(matches, 3)]:
        shared = union(a.used & b.used for a, b in combinations(group, 2))
        rows = sorted(row for match in group for row in match.rows)
        are_apart = len(set(rows)) == len(rows) and all(it.used & ~shared for it in group)
        if not are_apart or len({it.columns for it in group}) > 1:
            continue
        ordered = sorted(group, key=lambda match: first_of(match.used & ~shared))
        features = (
            *group[-1].features[:3],
            f"other {group[0].features[0]}",
            f"joined by:{wording.word_at(first_of(ordered[-1].used & ~shared) - 1)}",
            f"choices:{len(group)}",
            f"opened by:{wording.word_at(first_of(ordered[0].used) - 1)}",
        )
        used, named = union(it.used for it in group), [it.description for it in ordered]
        choice = Selection("choice", tuple(rows), used, group[0].columns, features=features)
        yield choice._replace(
            description=" or ".join(named), parts=tuple(it.rows for it in ordered)
        )
        if len(group) == 2 and rows[-1] - rows[0] >= len(rows):
            span = tuple(range(rows[0], rows[-1] + 1))
            yield choice._replace(kind="range", rows=span, description=", up to where ".join(named))


def _in_column(grid: Grid, wording: Wording, column: Column) -> Iterator[tuple[float, Selection]]:
    """ "Spay" means the row that says just that, or every row that has the word."""
    by_mask = defaultdict[Mask, list[tuple[int, Match]]](list)
    for row, value in enumerate(column.values):
        is_total = row in grid.totals and column is grid.columns[0]
        if (match := wording.match(value.spelt or "total" * is_total)).mask:
            by_mask[match.mask].append((row, match))
    for mask in sorted(by_mask, key=wording.weight, reverse=True)[:_MOST_MATCHES]:
        best = max((match for _, match in by_mask[mask]), key=lambda match: match.share)
        exact = tuple(row for row, match in by_mask[mask] if match.share == best.share)
        wider = [row for other, rows in by_mask.items() if other & mask == mask for row, _ in rows]
        merit, is_alone = wording.weight(mask) * (0.5 + best.share), len(wider) == len(exact)
        selection = _match(grid, wording, column, exact, best)
        yield merit, selection.with_feature("fit:only" if is_alone else "fit:best of several")
        if not is_alone:
            selection = _match(grid, wording, column, tuple(sorted(wider)), best)
            yield merit - 0.1, selection.with_feature("fit:all")


def _match(grid: Grid, wording: Wording, column: Column, rows: Rows, match: Match) -> Selection:
    start, end = first_of(match.mask), match.mask.bit_length()
    nearby = (1 << end + 1) - (1 << max(0, start - 3))
    # As "bay" is in "bay B".
    name = wording.match(column.name).mask & ~match.mask & nearby
    is_scattered = end - start > match.mask.bit_count() + 2
    features = (
        f"cell share:{bucket(match.share, 0.3, 0.5, 0.7, 1)}",
        f"cell weight:{bucket(wording.weight(match.mask), 0.55, 0.7, 0.95, 1.5, 2.5)}",
        f"cell kind:{'section' if column is grid.sections else column.kind}",
        f"cell after:{wording.word_at(start - 1)}",
        f"cell before:{wording.word_at(end)}",
        *flags(cell_loose=match.is_loose, cell_in_key=column is grid.key),
        *flags(cell_column_named=name, cell_scattered=is_scattered),
    )
    texts = {column.values[row].text or "Total" for row in rows}
    asked = " ".join(term.word for term in wording.terms_in(match.mask))
    subject = column.name or ("the row" if grid.rows else "the column")
    description = f"{subject} is {texts.pop()}" if len(texts) == 1 else f"{subject} has “{asked}”"
    return Selection("match", rows, match.mask | name, (column,), description, features)
