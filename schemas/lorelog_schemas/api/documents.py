"""Uploaded documents. Each passage is a `note` whose target is the document."""

from datetime import datetime
from typing import Annotated, Literal

import msgspec

from lorelog_schemas.api.wire import Cursor, Limit, Request
from lorelog_schemas.events import DEFAULT_SCOPE, Id, Label

DOCUMENT_PREFIX = "doc_"
DocumentId = Annotated[str, msgspec.Meta(pattern=f"^{DOCUMENT_PREFIX}[0-9a-f]{{20}}$")]


class UploadRequest(Request, kw_only=True):
    filename: Annotated[str, msgspec.Meta(min_length=1, max_length=255)]
    user_id: Id | None = None
    scope: Label = DEFAULT_SCOPE
    encoding: Annotated[Label, msgspec.Meta(description="Of a text or Markdown file, such as `gb18030`.")] = "utf-8"
    wait: bool = True
    content_type: str | None = None  # from the header


class Uploaded(msgspec.Struct):
    """`accepted` means that Kafka has every passage, and that some may not be stored yet."""

    document_id: str
    filename: str
    status: Literal["stored", "accepted"]
    passages: int
    pages: int | None
    pages_without_text: list[int]


class DocumentsRequest(Request, kw_only=True):
    user_id: Id | None = None
    limit: Limit = 50
    cursor: Cursor | None = None


class Document(msgspec.Struct):
    """`stored` is below `passages` while they arrive, and after some have been forgotten."""

    document_id: str
    filename: str | None
    scope: str
    uploaded_at: datetime
    pages: int | None
    passages: int | None
    stored: int


class DocumentRequest(Request, kw_only=True):
    document_id: DocumentId
    user_id: Id | None = None


class PassagesRequest(DocumentRequest, kw_only=True):
    limit: Limit = 200
    cursor: Cursor | None = None


class Passage(msgspec.Struct):
    event_id: str
    page: int | None
    section: str | None
    text: str
