"""Documents, which are stored as one note for each passage."""

from typing import Unpack

from lorelog.calls.arguments import Paging
from lorelog.encoding import to_query
from lorelog.exchange import Attempt, Caller, Steps
from lorelog.transport import call
from lorelog_schemas.api.documents import Document, Passage, Uploaded
from lorelog_schemas.api.privacy import Forgotten
from lorelog_schemas.api.wire import Page

_READING_SECONDS = 600  # A long PDF takes minutes.


class Documents(Caller):
    @call
    def upload_document(
        self,
        filename: str,
        content: bytes,
        *,
        user_id: str | None = None,
        scope: str | None = None,
        encoding: str | None = None,
        wait: bool = True,
    ) -> Steps[Uploaded]:
        """Remembers a PDF, Markdown or text file. Each upload is a new document."""
        options = {"user_id": self._user(user_id), "scope": scope, "encoding": encoding, "wait": wait}
        query = to_query({"filename": filename, **options})
        attempt = Attempt("POST", "/v1/documents", query, content, timeout=_READING_SECONDS)
        return self._exchange(attempt, Uploaded, repeatable=False)

    @call
    def documents(self, *, user_id: str | None = None, **paging: Unpack[Paging]) -> Steps[Page[Document]]:
        """A page of the user's documents, newest first."""
        return self._get("/v1/documents", Page[Document], user_id=self._user(user_id), **paging)

    @call
    def passages(
        self, document_id: str, *, user_id: str | None = None, **paging: Unpack[Paging]
    ) -> Steps[Page[Passage]]:
        """A page of a document's passages, in order."""
        user_id = self._user(user_id)
        return self._get("/v1/documents/passages", Page[Passage], document_id=document_id, user_id=user_id, **paging)

    @call
    def delete_document(self, document_id: str, *, user_id: str | None = None) -> Steps[Forgotten]:
        """Forgets all of a document's passages."""
        return self._delete("/v1/documents", Forgotten, document_id=document_id, user_id=self._user(user_id))
