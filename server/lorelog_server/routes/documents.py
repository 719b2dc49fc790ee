"""Documents, which are stored as one note for each passage."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from typing import Any

from lorelog_schemas.api.documents import (
    DOCUMENT_PREFIX,
    Document,
    DocumentRequest,
    DocumentsRequest,
    Passage,
    PassagesRequest,
    Uploaded,
    UploadRequest,
)
from lorelog_schemas.api.privacy import Forgotten
from lorelog_schemas.api.wire import Page
from lorelog_schemas.errors import Rejected
from lorelog_server.access.caller import Caller
from lorelog_server.access.grants import authorize, refuse
from lorelog_server.documents.reader import MAX_FILE_BYTES, Contents, DocumentReader, DocumentSettings
from lorelog_server.errors import NotFound
from lorelog_server.http.route import Route
from lorelog_server.paging import Pager
from lorelog_server.privacy.forgetting import forget_memories
from lorelog_server.services import Services
from lorelog_server.writing import write_events
from lorelog_sinks.postgres import documents

_UNKNOWN = "This user has no document with this `document_id`."


@asynccontextmanager
async def lifespan(services: Services) -> AsyncIterator[None]:
    services.keep(DocumentReader(services.settings.section(DocumentSettings)))
    yield


async def upload_document(services: Services, caller: Caller, request: UploadRequest, body: bytes) -> Uploaded:
    """Remember a PDF, Markdown or text file, sent as the body.

    Each upload is a new document, whatever its name. The file itself is not kept.
    """
    document_id = DOCUMENT_PREFIX + secrets.token_hex(10)
    async with authorize(services, caller, "documents", user_id=request.user_id, item=document_id) as grant:
        if not grant.view.allows(request.scope, "note"):
            raise await refuse(services, grant, "This credential may not write notes in that `scope`.")
    if (request.content_type or "").lower().startswith("multipart/"):
        raise Rejected("Send the file itself as the body, not a form: curl --data-binary @FILE.")
    contents = await services.get(DocumentReader).read(body, request.filename, request.encoding)
    events = _events(document_id, grant.user_id, request, contents)
    outcomes = await write_events(services, caller, events, wait=request.wait)
    if failed := next((outcome for outcome in outcomes if outcome.status in ("rejected", "erased")), None):
        raise Rejected(f"The document was not stored: {failed.reason or 'the user was erased meanwhile'}")
    return Uploaded(
        document_id,
        request.filename,
        "accepted" if any(outcome.status == "accepted" for outcome in outcomes) else "stored",
        len(events),
        contents.pages,
        contents.pages_without_text,
    )


def _events(document_id: str, user_id: str | None, request: UploadRequest, contents: Contents) -> list[dict[str, Any]]:
    shared = {
        "user_id": user_id,
        "action_type": "note",
        "timestamp": datetime.now(UTC).isoformat(),
        "target_id": document_id,
        "session_id": document_id,  # Search lets the neighbours in a session lend each other weight.
        "scope": request.scope,
    }
    whole = {"filename": request.filename, "pages": contents.pages, "passages": len(contents.passages)}
    events = []
    for number, passage in enumerate(contents.passages, 1):
        metadata = whole | {"passage": number, "page": passage.page, "section": passage.section}
        known = {name: value for name, value in metadata.items() if value is not None}
        events.append(shared | {"event_id": f"{document_id}-{number:05}", "text": passage.text, "metadata": known})
    return events


async def list_documents(services: Services, caller: Caller, request: DocumentsRequest) -> Page[Document]:
    """List a user's documents, newest first."""
    async with authorize(services, caller, "documents", user_id=request.user_id) as grant:
        pager = Pager(services, caller, "documents", request.limit)
        before = pager.position(request.cursor, tuple[datetime, str])
        async with services.database.reader(grant.tenant.id) as db:
            found = await documents.newest_documents(db, grant.visible, pager.wanted, before)
        return pager.page(found, lambda document: (document.uploaded_at, document.document_id))


async def list_passages(services: Services, caller: Caller, request: PassagesRequest) -> Page[Passage]:
    """Read a document's passages in order."""
    async with authorize(services, caller, "documents", user_id=request.user_id, item=request.document_id) as grant:
        pager = Pager(services, caller, "passages", request.limit)
        after = pager.position(request.cursor, str)
        async with services.database.reader(grant.tenant.id) as db:
            found = await documents.passages(db, grant.visible, request.document_id, pager.wanted, after)
        if not found and after is None:
            raise NotFound(_UNKNOWN)
        return pager.page(found, lambda passage: passage.event_id)


async def forget_document(services: Services, caller: Caller, request: DocumentRequest) -> Forgotten:
    """Forget every stored passage of a document."""
    async with authorize(services, caller, "forget", user_id=request.user_id, item=request.document_id) as grant:
        result = await forget_memories(services, grant, target_id=request.document_id, action_type="note")
    if not result.forgotten:
        raise NotFound(_UNKNOWN)
    return result


_FILE = {"type": "string", "format": "binary"}
ROUTES = [
    Route(
        "POST",
        "/v1/documents",
        upload_document,
        max_body=MAX_FILE_BYTES,
        accepts=dict.fromkeys(("application/pdf", "text/markdown", "text/plain"), _FILE),
        headers={"Content-Type": "content_type"},
    ),
    Route("GET", "/v1/documents", list_documents),
    Route("GET", "/v1/documents/passages", list_passages),
    Route("DELETE", "/v1/documents", forget_document),
]
