import pytest

from wikkg.v1.retriever_pb2 import Hit
from wikkg_generator.prose import checked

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
    assert (kept, [each.passage_id for each in citations]) == (answer, cited)
