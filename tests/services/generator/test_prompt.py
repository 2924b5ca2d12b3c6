import pytest

from wikkg.errors import InvalidArgument
from wikkg.v1.retriever_pb2 import Hit
from wikkg_generator.answerers.prompt import build_prompt
from wikkg_generator.evidence.extracts import Extract


async def test_a_passage_longer_than_the_model_reads_gives_its_beginning(exact_models):
    writer, long = (
        await exact_models.writer(),
        Extract.whole(Hit(text="First words. " + "A fox runs. " * 2000)),
    )
    prompt = build_prompt(writer, "Who runs?", [long, Extract.whole(Hit(text="A hen."))])
    assert 2000 < writer.count_tokens(prompt.text) < 2048
    assert "First words." in prompt.text
    assert prompt.text.endswith("Who runs?")
    with pytest.raises(InvalidArgument, match="question leaves no room"):
        build_prompt(writer, "Who runs? " * 600, [long])
