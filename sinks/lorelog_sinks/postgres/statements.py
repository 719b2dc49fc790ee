"""Named statements from `.sql` files."""

import re
from pathlib import Path


def load_statements(module_file: str) -> dict[str, str]:
    """The statements in the module's `.sql` twin. Each follows a line `-- name: its_name`."""
    _, *parts = re.split(r"^-- name: (\w+)\n", Path(module_file).with_suffix(".sql").read_text("utf-8"), flags=re.M)
    return {name: text.strip() for name, text in zip(parts[::2], parts[1::2], strict=True)}
