from typing import TypedDict

from mcp.server import MCPServer


class Sum(TypedDict):
    sum: int


server = MCPServer("adder", log_level="ERROR")


@server.tool()
async def add(a: int, b: int) -> Sum:
    """Add two numbers"""
    return {"sum": a + b}


server.run()
