"""`wikkg mcp`, through the SDK's own client."""

import subprocess

from mcp import Client, StdioServerParameters

from tests.support import WIKKG, environment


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
    assert {tool.name: tool.annotations.read_only_hint for tool in tools} == {
        "search": True,
        "ask": True,
    }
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


def test_sigterm_ends_it_while_its_input_is_open(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*WIKKG, "mcp"], env=environment(home=tmp_path), **pipes) as process:
        process.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        process.stdin.flush()
        assert process.stdout.readline()
        process.terminate()
        assert process.wait(30) != 0
