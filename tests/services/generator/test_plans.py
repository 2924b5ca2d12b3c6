"""Whatever plan the ranker may choose, code computes it rightly."""

from hypothesis import given
from hypothesis import strategies as st

from wikkg.v1.collection_pb2 import Document
from wikkg_formats.structure.documents import structure_of
from wikkg_formats.structure.rows import with_cells
from wikkg_generator.tables.grid import grids_of
from wikkg_generator.tables.plans import plans_of, selections_of
from wikkg_generator.tables.wording import Wording


def plans(question, *rows):
    lines = [
        f"| {' | '.join(map(str, row))} |" for row in (rows[0], ["---"] * len(rows[0]), *rows[1:])
    ]
    text, (block,) = structure_of(Document(text="\n".join(lines)))
    wording = Wording(question)
    return [
        plan
        for grid in grids_of(with_cells(text, block).table)
        for selection in selections_of(grid, wording)
        for plan in plans_of(grid, wording, selection, grid.columns)
    ]


def answers(operation, found, kind="all"):
    return {it.answer for it in found if (it.operation, it.selection.kind) == (operation, kind)}


@given(st.lists(st.integers(-99_999, 99_999), min_size=2, max_size=9))
def test_a_sum_is_exact_keeps_its_sign_and_currency_and_leaves_out_the_total(pence):
    def money(amount):
        return f"{'-' * (amount < 0)}£{abs(amount) / 100:,.2f}"

    rows = [(f"Item {chr(66 + n)}", money(amount)) for n, amount in enumerate(pence)]
    found = plans("What is the sum?", ("Item", "Cost"), *rows, ("Total", money(sum(pence))))
    assert answers("sum", found) == {money(sum(pence)).removesuffix(".00")}


def test_nothing_is_added_up_that_has_two_units_or_a_cell_that_is_no_number():
    for odd in ("$7", "to be agreed"):
        found = plans(
            "What is the sum?", ("Job", "Fee"), ("Weld", "£5"), ("Cut", "£6"), ("Paint", odd)
        )
        assert not answers("sum", found)


def test_a_change_runs_from_the_earlier_year_whichever_is_named_or_printed_first():
    table = ("", 2025, 2024), ("Sales", 90, 120), ("Costs", 50, 40)
    for years in ("2024 to 2025", "2025 from 2024"):
        found = [
            it
            for it in plans(f"Percent change, {years}?", *table)
            if it.column and it.column.name == "Sales"
        ]
        assert (answers("change", found, "choice"), answers("difference", found, "choice")) == (
            {"-25%"},
            {"-30"},
        )


def test_from_one_row_to_another_has_those_between():
    found = plans(
        "Total from May to July",
        ("Month", "Vans"),
        ("April", 1),
        ("May", 20),
        ("June", 300),
        ("July", 4000),
    )
    assert (answers("sum", found, "range"), answers("sum", found, "choice")) == ({"4,320"}, set())


@given(
    st.text(max_size=30),
    st.lists(st.tuples(*[st.text("aZ19.,-:%$()½ ", max_size=6)] * 3), min_size=1, max_size=4),
)
def test_no_question_or_cell_breaks_the_planner(question, rows):
    cues = " how many total average percent change highest first before than not 1"
    assert all(plan.rows for plan in plans(question + cues, ("Name", "Size", "Cost"), *rows))


def test_dates_in_digits_are_asked_for_in_words():
    days = ("2026-02-28", 1), ("2026-03-01", 20), ("2026-03-31", 300), ("2026-04-01", 4000)
    for question, kind, total in (
        ("Total in March?", "match", "320"),
        ("Total after 1 March 2026?", "bound", "4,300"),
        ("Total before April 2026?", "bound", "321"),
        ("Total since March 2026?", "bound", "4,320"),
    ):
        found = [
            it
            for it in plans(question, ("Day", "Paid"), *days)
            if it.selection.columns[:1] and it.selection.columns[0].name == "Day"
        ]
        assert answers("sum", found, kind) == {total}
