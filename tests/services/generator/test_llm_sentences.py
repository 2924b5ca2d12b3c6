import pytest

from wikkg.v1.generator_service_pb2 import GenerateRequest
from wikkg.v1.retriever_pb2 import Hit, RetrieveResponse
from wikkg_generator.answerers import chat_check
from wikkg_generator.inquiry import Inquiry
from wikkg_runtime.models import CachedEmbedder

PASSAGES = [
    Hit(
        passage_id="mini", title="Mini", text="It went on sale in 1959. Alec Issigonis designed it."
    ),
    Hit(passage_id="ford", title="Model T", text="Ford built it from 1908."),
]
DESIGNED = "Alec Issigonis designed the Mini."


@pytest.fixture
def checked(exact_models):
    async def checked(question, written, passages):
        request = GenerateRequest(question=question, found=RetrieveResponse(passages=passages))
        inquiry = await Inquiry.open(request, exact_models, CachedEmbedder(exact_models))
        proposal = await chat_check.checked(inquiry, written, inquiry.extracts)
        assert not inquiry.degraded
        return proposal.answer, proposal.citations

    return checked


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
async def test_only_what_the_passages_bear_out_is_kept_and_cited(checked, written, answer, cited):
    kept, citations = await checked("Who designed the Mini?", written, PASSAGES)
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
async def test_a_sentence_that_changes_a_sign_a_bound_or_a_name_is_dropped(
    checked, written, is_kept
):
    passage = Hit(text="It is kept in Austria, under guard, at -70 degrees. Lead is <5 mg.")
    assert bool((await checked("What is known?", written, [passage]))[1]) == is_kept


@pytest.mark.parametrize(
    ("written", "is_kept"),
    [
        ("Contractors fly economy.", True),
        ("Contractors fly business class.", False),
        ("Visitors may park in the yard.", False),
        ("Visitors are not allowed to park in the yard.", True),
    ],
)
async def test_a_false_sentence_made_of_the_passages_words_is_dropped(checked, written, is_kept):
    text = "Staff fly business class. Contractors fly economy. Visitors may not park in the yard."
    assert bool((await checked("What is known?", written, [Hit(text=text)]))[1]) == is_kept
