"""Which kind a file is, and its passages."""

import asyncio
import io
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from lorelog_schemas.api.events import MAX_BATCH
from lorelog_schemas.errors import Rejected
from lorelog_schemas.jsontext import UNSTORABLE
from lorelog_schemas.settings import Count, Seconds, Section
from lorelog_server.documents.passages import PASSAGE_BYTES, Excerpt, cut, markdown_sections
from lorelog_server.documents.pdf import read_pdf
from lorelog_server.errors import TooLarge

MAX_FILE_BYTES = 50 * 1024 * 1024
MAX_PASSAGES = MAX_BATCH
_TOO_LONG = f"The document has more than {MAX_PASSAGES:,} passages (3 to 5 MB of text). Upload it in parts."
_NOT_TEXT = "The file is not a PDF, Markdown or text. Export it as one of those."
_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


class DocumentSettings(Section, frozen=True):
    document_timeout: Seconds = 300  # for parsing one PDF
    document_readers: Count = 2  # files being read at once, in each process


class Contents(NamedTuple):
    passages: list[Excerpt]
    pages: int | None
    pages_without_text: list[int]


class DocumentReader:
    def __init__(self, options: DocumentSettings) -> None:
        self._seconds = options.document_timeout
        self._turn = asyncio.Semaphore(options.document_readers)

    async def read(self, data: bytes, filename: str, encoding: str) -> Contents:
        """Raises `Rejected`, with the cause, unless there is at least one passage."""
        name = filename.lower()
        if not data:
            raise Rejected("The file is empty. Send its bytes as the body of the request.")
        async with self._turn:
            if data.startswith(b"%PDF-") or name.endswith(".pdf"):
                return await asyncio.to_thread(_paged, await read_pdf(data, self._seconds))
            return await asyncio.to_thread(read_text, data, encoding, markdown=name.endswith((".md", ".markdown")))


def read_text(data: bytes, encoding: str, *, markdown: bool) -> Contents:
    if data.startswith((_ZIP, _OLD_OFFICE)):
        raise Rejected(_NOT_TEXT)
    if len(data) > 2 * MAX_PASSAGES * PASSAGE_BYTES:
        raise TooLarge(_TOO_LONG)
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding).read().removeprefix("\ufeff")
    except LookupError:
        raise Rejected("`encoding` is unknown. Use a name such as utf-8, gb18030 or utf-16.") from None
    except UnicodeError:
        raise Rejected(f"The file is not {encoding} text. Name its `encoding`, such as gb18030 or utf-16.") from None
    if UNSTORABLE.search(text):
        raise Rejected("The file holds NUL characters, so it is not text. If it is UTF-16, name its `encoding`.")
    if markdown:
        return Contents(_passages(markdown_sections(text)), None, [])
    if "\f" in text:
        return _paged(text.rstrip().split("\f"))
    return Contents(_passages([Excerpt(text)]), None, [])


def _paged(texts: list[str]) -> Contents:
    pages = [Excerpt(text, number) for number, text in enumerate(texts, 1)]
    return Contents(_passages(pages), len(pages), [number for number, text in enumerate(texts, 1) if not text.strip()])


def _passages(parts: Iterable[Excerpt]) -> list[Excerpt]:
    every: Iterator[Excerpt] = chain.from_iterable(map(cut, parts))
    passages = list(islice(every, MAX_PASSAGES + 1))
    if not passages:
        raise Rejected("The file has no text.")
    if len(passages) > MAX_PASSAGES:
        raise TooLarge(_TOO_LONG)
    return passages
