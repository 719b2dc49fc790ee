"""Installs and runs real servers without Docker. `servers.Servers` starts them; `stack.Stack` adds Lorelog's roles."""
