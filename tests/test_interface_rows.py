from benchmarks.interfaces import coverage, rows


def test_every_command_call_and_tool_is_in_the_table_of_times():
    assert coverage.without_row() == []


def test_a_missing_row_is_noticed(monkeypatch):
    gone = [("MCP", "forget"), ("SDK", "Client.facts"), ("SDK", "Producer.send"), ("command", "key list")]
    monkeypatch.setattr(rows, "SERVED", [row for row in rows.SERVED if (row.kind, row.name) not in gone])
    assert coverage.without_row() == gone
    assert "GET /v1/facts" in coverage.routes_without_row(["GET /v1/habits"])
