"""The tools that a target may call: mocks, Python functions and MCP servers."""
