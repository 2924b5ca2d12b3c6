import pytest

from wikkg.v1.retriever_pb2 import Hit
from wikkg_generator.answerers.prose import checked

PASSAGES = [
    Hit(
        passage_id="mini", title="Mini", text="It went on sale in 1959. Alec Issigonis designed it."
    ),
    Hit(passage_id="ford", title="Model T", text="Ford built it from 1908."),
]
DESIGNED = "Alec Issigonis designed the Mini."


@pytest.mark.parametrize(
    ("written", "answer", "cited"),
    [
        ("Alec Issigonis designed the Mini [1].", f"{DESIGNED} [1]", ["mini"]),
        (f"<think>Hm [2].</think>{DESIGNED}", f"{DESIGNED} [1]", ["mini"]),
        (f"Ford built it [2].</think>{DESIGNED}", f"{DESIGNED} [1]", ["mini"]),
        (f"<think>{DESIGNED}", "", []),
        (f"{DESIGNED}【1】", f"{DESIGNED} [1]", ["mini"]),
        ("Alec Issigonis designed the Mini【1†source】.", f"{DESIGNED} [1]", ["mini"]),
        (f"{DESIGNED} [2]", f"{DESIGNED} [1]", ["mini"]),
        (f"{DESIGNED} [7] It went on sale in 1961. [1]", f"{DESIGNED} [1]", ["mini"]),
        (
            f"Ford built it. [2] {DESIGNED} [1]",
            f"Ford built it. [1] {DESIGNED} [2]",
            ["ford", "mini"],
        ),
        (
            "Ford built it and Issigonis designed it [1, 2].",
            "Ford built it and Issigonis designed it. [1][2]",
            ["mini", "ford"],
        ),
        ("John Cooper designed the Mini [1].", "John Cooper designed the Mini.", []),
        ("NOT FOUND", "", []),
    ],
)
def test_only_what_the_passages_bear_out_is_kept_and_cited(written, answer, cited):
    kept, citations = checked("Who designed the Mini?", written, PASSAGES)
    assert (kept, [cited.passage_id for cited in citations]) == (answer, cited)


@pytest.mark.parametrize(
    ("written", "is_kept"),
    [
        ("It is kept at -70 degrees.", True),
        ("It is kept at minus 70 degrees.", True),
        ("It is kept at 70 degrees.", False),
        ("Lead is under 5 mg.", True),
        ("Lead is 5 mg.", False),
        ("It is kept in Austria.", True),
        ("It is kept in Australia.", False),
    ],
)
def test_a_sentence_that_changes_a_sign_a_bound_or_a_name_is_dropped(written, is_kept):
    passage = Hit(text="It is kept in Austria, under guard, at -70 degrees. Lead is <5 mg.")
    assert bool(checked("What is known?", written, [passage])[1]) == is_kept
