"""`wikkg mcp`, through the SDK's own client."""

import subprocess

from mcp import Client, StdioServerParameters

from tests.support import WIKKG, environment
from wikkg import document
from wikkg_cli.queries.mcp import make_server


async def test_an_agent_searches_and_asks_only_what_it_is_offered(mesh, lexical, tmp_path):
    env = environment(home=tmp_path, address=mesh.addresses["gateway"])
    async with Client(
        StdioServerParameters(command=WIKKG[0], args=[*WIKKG[1:], "mcp"], env=env)
    ) as agent:
        tools = (await agent.list_tools()).tools
        found = await agent.call_tool(
            "search", {"query": "jaguar", "top_k": 1, "filters": ["topic=cars"]}
        )
        answered = await agent.call_tool("ask", {"question": "Who designed the Mini?"})
        refused = await agent.call_tool("ask", {"question": "Who designed the Volkswagen Beetle?"})
        other = await agent.call_tool("search", {"query": "x", "collection": lexical})
        empty = await agent.call_tool("search", {"query": " "})
    assert {tool.name: tool.annotations.read_only_hint for tool in tools} == dict.fromkeys(
        ["search", "ask", "list_collections", "list_documents", "read"], True
    )
    assert [hit["document_id"] for hit in found.structured_content["hits"]] == ["jaguar-cars"]
    cited = answered.structured_content["citations"][0]
    assert (answered.structured_content["answer"], cited["document_id"]) == (
        "Alec Issigonis",
        "mini",
    )
    assert (refused.structured_content["abstained"], len(refused.structured_content["hits"])) == (
        True,
        3,
    )
    for result, cause in ((other, "not on offer"), (empty, "query is empty")):
        assert result.is_error
        assert cause in result.content[0].text


async def test_an_agent_lists_documents_and_reads_on_around_a_hit(client, lexical):
    steps = "\n\n".join(f"# Step {n}\n\nTurn valve{n}." + " Wait a while." * 30 for n in range(7))
    notes = [document(f"note-{n:03}", "A note.") for n in range(101)]
    client.ingest([document("manual", steps), *notes], collection=lexical)
    async with Client(make_server(client, [lexical])) as agent:

        async def call(tool, **arguments):
            return (await agent.call_tool(tool, arguments)).structured_content

        listed = await call("list_collections")
        first = await call("list_documents", id_contains="note")
        rest = await call("list_documents", id_contains="note", after=first["next"])
        hit = (await call("search", query="valve3"))["hits"][0]
        around = await call("read", document_id="manual", passage_id=hit["passage_id"], before=1)
    assert listed["collections"] == [{"name": lexical, "documents": 102, "language": "en"}]
    assert ([it["document_id"] for it in rest["documents"]], rest["next"]) == (["note-100"], "")
    assert [it["heading"] for it in around["passages"]] == [f"Step {n}" for n in (2, 3, 4, 5)]
    assert (around["previous"], around["next"]) == ("manual#1", "manual#6")


def test_sigterm_ends_it_while_its_input_is_open(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*WIKKG, "mcp"], env=environment(home=tmp_path), **pipes) as process:
        process.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        process.stdin.flush()
        assert process.stdout.readline()
        process.terminate()
        assert process.wait(30) != 0
