"""A real MCP server. Each call that runs adds a line to the file named by its argument."""

import os
import sys

from mcp.server.mcpserver import MCPServer

server = MCPServer("shop")


def ran(line):
    with open(sys.argv[1], "a") as log:
        print(line, file=log)


@server.tool()
def look_up(order: int) -> str:
    """Find an order."""
    ran(f"look_up {order}")
    return f"Order {order} has shipped. {os.environ.get('SHOP_KEY', '')}{os.environ.get('OTHER_KEY', '')}"


@server.tool()
def refund(order: int) -> str:
    """Refund an order."""
    ran(f"refund {order}")
    return "refunded"


@server.tool()
def crash() -> str:
    os._exit(1)


if __name__ == "__main__":
    server.run()
