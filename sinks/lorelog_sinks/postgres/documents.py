"""Documents, as their passages show them. Anyone who may write notes can shape one, so nothing is taken on trust."""

from lorelog_schemas.api.documents import Document, Passage
from lorelog_sinks.postgres.database import Connection
from lorelog_sinks.postgres.filters import Arguments, Visibility
from lorelog_sinks.postgres.newest import Position
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)


async def newest_documents(db: Connection, visible: Visibility, limit: int, before: Position | None) -> list[Document]:
    args = Arguments([limit, *(before or (None, None))])
    rows = await db.fetch(SQL["documents"].format(visible=visible.condition(args)), *args)
    return [
        Document(document_id, filename, scope, at, _number(pages), _number(passages), stored)
        for document_id, filename, scope, at, pages, passages, stored in rows
    ]


async def passages(
    db: Connection, visible: Visibility, document_id: str, limit: int, after: str | None
) -> list[Passage]:
    args = Arguments([limit, document_id, after or ""])
    rows = await db.fetch(SQL["passages"].format(visible=visible.condition(args)), *args)
    return [Passage(event_id, _number(page), section, text) for event_id, page, section, text in rows]


def _number(text: str | None) -> int | None:
    return int(text) if text and text.isdecimal() and len(text) < 10 else None
