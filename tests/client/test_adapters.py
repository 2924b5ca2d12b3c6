"""WikKG in LangChain, LlamaIndex and PyTerrier, against a real server."""

import runpy

import pandas as pd
import pytest
from langchain_tests.integration_tests import RetrieversIntegrationTests
from llama_index.core.llms import MockLLM
from llama_index.core.query_engine import RetrieverQueryEngine

from tests.support import ROOT
from wikkg.adapters import langchain, llamaindex, pyterrier


class TestLangChainsStandard(RetrieversIntegrationTests):
    retriever_constructor = langchain.WikKGRetriever
    retriever_query_example = "British cars"

    @pytest.fixture(autouse=True)
    def _connect(self, client):
        self.client = client

    @property
    def retriever_constructor_params(self):
        return {"client": self.client}


def test_langchain_gets_filtered_passages_with_their_sources(client):
    options = {"filters": {"topic": "cars"}}
    (found,) = langchain.WikKGRetriever(client=client, k=1, options=options).invoke("jaguar")
    assert (found.id, found.metadata["topic"]) == ("jaguar-cars#0", "cars")


async def test_llamaindex_prompts_its_llm_with_the_passages(client):
    retriever = llamaindex.WikKGRetriever(client, top_k=2)
    # Without a limit on its tokens, this LLM gives back its prompt.
    engine = RetrieverQueryEngine.from_args(retriever, llm=MockLLM())
    reply = await engine.aquery("Who designed the Mini?")
    assert "Alec Issigonis" in reply.response
    assert (len(reply.source_nodes), reply.source_nodes[0].node.ref_doc_id) == (2, "mini")


def test_pyterrier_reranks_all_that_it_is_given(client):
    given = pd.DataFrame(
        {"qid": "1", "query": "Who designed the Mini?", "docno": ["absent", "orwell", "mini"]}
    )
    ranked = pyterrier.WikKGRetriever(client)(given)
    assert (list(ranked["docno"]), list(ranked["rank"])) == (
        ["mini", "orwell", "absent"],
        [0, 1, 2],
    )


@pytest.mark.parametrize(
    ("example", "printed"),
    [
        ("langchain", "mini The Mini"),
        ("llamaindex", "mini The Mini"),
        ("pyterrier", "WikKG 1.0"),
        ("openai", "Alec Issigonis"),
    ],
)
def test_the_examples_run(mesh, example, printed, monkeypatch, capsys):
    address = mesh.addresses["http" if example == "openai" else "gateway"]
    monkeypatch.setattr("sys.argv", [example, address])
    runpy.run_path(str(ROOT / f"examples/with_{example}.py"))
    assert printed in " ".join(capsys.readouterr().out.split())
