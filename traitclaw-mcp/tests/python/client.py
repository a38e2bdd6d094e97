"""Uses the test server with the official SDK: client.py URL COMMAND [ARGUMENT...]."""

import asyncio
import sys

from mcp import Client, StdioServerParameters, types


async def approve(_context, question):
    assert "Allow `launch`?" in question.message
    return types.ElicitResult(action="accept", content={})


async def check(server, mode):
    async with Client(server, mode=mode, elicitation_callback=approve) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert tools["add"].annotations.read_only_hint and tools["add"].output_schema

        # The SDK checks this against the output schema.
        added = await client.call_tool("add", {"a": 2, "b": 3})
        assert added.structured_content == {"sum": 5}

        for name, arguments in [("add", {"a": "many"}), ("break", {"panic": True})]:
            assert (await client.call_tool(name, arguments)).is_error

        image = await client.call_tool("image", {})
        assert [block.type for block in image.content] == ["image", "text"]

        launched = await client.call_tool("launch", {"rocket": "Heron"})
        assert launched.content[0].text == "Heron is up"

        finished = asyncio.Event()

        async def on_progress(done, total, _message):
            if done == total:
                finished.set()

        await client.call_tool("count", {}, progress_callback=on_progress)
        await asyncio.wait_for(finished.wait(), 30)
        print(client.protocol_version)


async def main(url, command, *args):
    child = StdioServerParameters(command=command, args=list(args), env={"TRAITCLAW_TEST_ROLE": "tools"})
    for server in [child, url]:
        for mode in ["legacy", "auto"]:
            await check(server, mode)


asyncio.run(main(*sys.argv[1:]))
