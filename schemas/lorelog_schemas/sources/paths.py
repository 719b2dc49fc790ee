"""Dotted paths into parsed JSON. A key that itself holds dots is found too, and a number indexes a list."""

from typing import Any


def find(node: Any, path: str) -> Any:
    """None if nothing is there, or an empty string."""
    while not (isinstance(node, dict) and path in node):
        head, dot, path = path.partition(".")
        if isinstance(node, list) and head.isdecimal() and len(head) < 10 and int(head) < len(node):
            node = node[int(head)]
        elif isinstance(node, dict) and head in node:
            node = node[head]
        else:
            return None
        if not dot:
            return None if node == "" else node
    return None if node[path] == "" else node[path]


def remove(node: dict[str, Any], path: str) -> None:
    """Also removes the objects that this leaves empty. Lists stay whole."""
    if path in node:
        del node[path]
        return
    head, _, rest = path.partition(".")
    if isinstance(inner := node.get(head), dict) and inner:
        remove(inner, rest)
        if not inner:
            del node[head]
