"""Plans that are never given, however the ranker likes them.

The public sets that it learnt from always have an answer, so it is too ready to stretch.
"""

import re
from collections.abc import Sequence

from wikkg_generator.tables.candidates import Candidate
from wikkg_generator.tables.plans import LOOK_UP

# "Cat skull" is not the row "Rabbit skull", where other rows have "cat".
_OTHER_ROWS_WORD = re.compile(r"left (?:name|word [123]) beside, in a (?:whole )?cell")
_UNNAMED = re.compile(r"(by|column) likeness:[012]:False")
# Unlike "oldest" or "cheapest", these do not say by which column.
_BARE_SUPERLATIVE = re.compile(
    r"\b(?:max\w*|min\w*|highest|lowest|most|least|top)\b", re.IGNORECASE
)
_OF_SEVERAL = re.compile(r"\b(?:total|sum|altogether|average|mean|all)\b", re.IGNORECASE)
_UNKNOWN = re.compile(r"left (?:name|word \d) in nothing")
_KNOWN = re.compile(r"left .* in (?:a .*|context)")
_ASKED_BY_NAME = re.compile(r"column kind:(\w+):what")


def is_vetoed(candidate: Candidate, question: str, *, partial: bool) -> bool:
    if not (plan := candidate.plan):
        return False
    features = [name for group in candidate.features for name in group]
    unnamed = {found[1] for found in map(_UNNAMED.fullmatch, features) if found}
    is_unnamed = not plan.selection.used and unnamed >= {
        role for role, it in (("by", plan.by), ("column", plan.column)) if it
    }
    # A count of any table's rows would answer any "how many".
    is_stranger = (
        is_unnamed and any(map(_UNKNOWN.match, features)) and not any(map(_KNOWN.match, features))
    )
    return bool(
        # Of some of the rows, a count or a total would be wrong, and a list too short.
        (partial and not _is_one_record(candidate, question))
        or (plan.operation == LOOK_UP and any(map(_OTHER_ROWS_WORD.fullmatch, features)))
        or ("by" in unnamed and _BARE_SUPERLATIVE.search(question))
        or is_stranger
        or (plan.operation == LOOK_UP and _is_another_column(features))
    )


def _is_another_column(features: Sequence[str]) -> bool:
    """A table without salaries has no answer to "What is her salary?", though it has her row.

    "Who", "when" and "how much" do say which column they want.
    """
    if not {"column likeness:0:False", "column key:False:False"} <= set(features):
        return False
    kinds = {found[1] for found in map(_ASKED_BY_NAME.fullmatch, features) if found}
    return "number" in kinds or bool(kinds and any(map(_UNKNOWN.match, features)))


def _is_one_record(candidate: Candidate, question: str) -> bool:
    """Only the first column, where a table has its names or numbers, picks out one row."""
    grid, plan, _ = candidate
    is_cell = grid and plan and len(plan.rows) == 1 and not plan.working
    is_keyed = grid and plan and grid.columns[0] in plan.selection.columns
    return bool(is_cell and is_keyed and not _OF_SEVERAL.search(question))
