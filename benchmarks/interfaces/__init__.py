"""The time of every command, route, SDK call and MCP tool. `__main__` describes the method."""
