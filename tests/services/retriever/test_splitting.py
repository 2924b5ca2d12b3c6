import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import COLBERT
from wikkg import document
from wikkg_retriever.ingest.passages import cut
from wikkg_retriever.ingest.splitter import PASSAGE_TOKENS, Splitter
from wikkg_runtime.text.citations import subject_of

PIECES = [
    "A word. ",
    "and more ",
    "\n",
    "\n\n",
    "北京",
    "🙂",
    "x" * 150,
    "?!;",
    " ",
    "\u200b",
    "\n# A heading\n",
    ":\n- an item",
]
TEXTS = st.lists(st.tuples(st.sampled_from(PIECES), st.integers(1, 200)), max_size=6).map(
    lambda runs: "".join(piece * times for piece, times in runs)
)


@pytest.fixture(scope="module")
def count(exact_models):
    return asyncio.run(exact_models.dense(COLBERT)).count_tokens


def passages(text, *counters, title=""):
    return cut(document("a", text, title=title), Splitter(counters))


@given(title=TEXTS.map(lambda text: text[:2048]), text=TEXTS)
def test_passages_fit_the_encoder_and_lose_nothing(count, title, text):
    made, heading = passages(text, count, title=title), Splitter([count]).heading(title)
    assert all(count(f"{subject_of(heading, p.context)} {p.text}") <= PASSAGE_TOKENS for p in made)
    assert "".join("".join(passage.text for passage in made).split()) == "".join(text.split())


def test_hard_wrapped_text_is_cut_between_sentences():
    text = "This sentence is wrapped\nin the middle of itself. " * 80
    assert all(passage.text.endswith(".") for passage in passages(text))


def test_a_text_just_over_the_limit_is_halved(count):
    sizes = [count(passage.text) for passage in passages("Some words stand here. " * 52, count)]
    assert sizes == [130, 130]


def test_a_passage_ends_at_a_heading_and_a_later_one_is_read_with_it():
    text = "# Manual\n\n## Heron\n\nShort.\n\n## Plover\n\n" + "It is long. " * 120
    made = [(p.context, p.text[:12]) for p in passages(text, title="Manual")]
    assert made == [("", "# Manual\n\n##"), ("", "## Plover\n\nI"), ("Plover", "It is long. ")]


def test_a_list_stays_with_its_lead_in():
    before, items = "It is long. " * 70, "".join(f"- Bring item {n}\n" for n in range(30))
    first, second = passages(f"{before}\n\nYou will need:\n\n{items}")
    assert (first.text, second.text) == (before.strip(), f"You will need:\n\n{items.strip()}")
    assert [p.context for p in passages(f"You will need:\n\n{items * 3}")] == ["", "You will need:"]


def test_a_row_is_read_with_its_caption_and_its_label():
    table = "| | 2025 |\n|-|-|\n| Costs | |\n| Rent | 9 |\n| Sales | |\n| Rent | 4 |"
    made = [(p.context, p.text) for p in passages(f"## Accounts\n\nIn euros:\n\n{table}")]
    assert made[1::2] == [
        ("Accounts › In euros: › Costs", "Rent; 2025: 9"),
        ("Accounts › In euros: › Sales", "Rent; 2025: 4"),
    ]


def test_each_piece_of_a_long_row_says_whose_it_is(count):
    text = f"| Name | Notes | Desk |\n|-|-|-|\n| Alma | {'She is here. ' * 150} | 14 |"
    made = passages(text, count)
    assert all(p.text.startswith("Name: Alma") and count(p.text) <= PASSAGE_TOKENS for p in made)
    assert (len(made) > 2, made[-1].text.endswith("Desk: 14")) == (True, True)


def test_text_that_markdown_strikes_out_is_in_no_passage():
    assert passages("It is ~~80~~ 95.")[0].text.split() == ["It", "is", "95."]
