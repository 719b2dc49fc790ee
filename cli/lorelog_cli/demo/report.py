"""The demo's result, for a person to read."""

from collections.abc import Iterable

from lorelog_cli.demo.play import Result
from lorelog_cli.output import describe_change
from lorelog_schemas.api.actions import Action


def print_report(result: Result) -> None:
    _section(
        f"1. {result.published} records went to Kafka, one approval three times. {len(result.stored)} became rows:",
        map(_row, result.stored),
    )
    _section(
        "2. The broken record was set aside, whole:",
        (line for letter in result.dead_letters for line in (letter.record or "", f"reason: {letter.reason}")),
    )
    _section("3. Each change was announced on user_memory_update:", map(describe_change, result.changes))
    _section(
        f"4. {result.embedded} memories were embedded. Search by meaning, across Chinese and English:",
        (
            f"{query}  ->  {found.items[0].text if found.items else 'nothing found'}"
            for query, found in result.searches.items()
        ),
    )
    _section(
        "5. Sums are exact, and the triple click counts once:",
        (f"{total.count} approved orders, {total.sum} {total.currency}" for total in result.approved),
    )
    _section(f"6. What an agent is told when the user says {result.request}:", result.context.splitlines())
    print(flush=True)


def _row(action: Action) -> str:
    money = f"{action.amount} {action.currency}  " if action.amount else ""
    return f"{action.event_id}  {action.action_type:10}  {money}{action.text or action.metadata}"


def _section(title: str, lines: Iterable[str]) -> None:
    print(f"\n{title}")
    for line in lines:
        print(f"   {line}")
