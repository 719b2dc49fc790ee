"""The child process that parses a PDF from its standard input, so that no file can hang or exhaust the API.

It answers with `STARTED`, and then with the pages or a refusal as JSON. Any other end means a broken file.
"""

import io
import resource
import sys
from contextlib import suppress
from typing import Any

import msgspec
import pdfplumber
from pdfminer.pdfdocument import PDFEncryptionError
from pdfplumber.page import Page
from pdfplumber.utils.exceptions import PdfminerException

from lorelog_schemas.jsontext import scrub
from lorelog_server.documents.layout import PdfLine, PdfPage
from lorelog_server.documents.pdf import MAX_PAGES, MEMORY_BYTES, STARTED


def read(data: bytes) -> list[PdfPage] | str:
    try:
        with pdfplumber.open(io.BytesIO(data)) as pdf:
            if len(pdf.pages) > MAX_PAGES:
                return f"The PDF has {len(pdf.pages):,} pages, and the limit is {MAX_PAGES:,}. Upload it in parts."
            return [_page(page) for page in pdf.pages]
    except PdfminerException as error:
        if isinstance(error.args[0], PDFEncryptionError):
            return "The PDF is encrypted. Remove its password, and upload it again."
        raise


def _page(page: Page) -> PdfPage:
    repeats = _overprinted(page.chars)
    once = page.filter(lambda thing: id(thing) not in repeats)
    # The order of printing keeps columns apart.
    found = once.extract_text_lines(return_chars=False, use_text_flow=True, x_tolerance_ratio=0.15)
    left, top, *_ = page.bbox
    lines = [
        PdfLine(
            text, (at["top"] - top) / page.height, (at["bottom"] - top) / page.height, (at["x1"] - left) / page.width
        )
        for at in found
        if (text := scrub(at["text"]).strip())
    ]
    result = PdfPage(lines, bool(page.images))
    page.close()
    return result


def _overprinted(chars: list[dict[str, Any]]) -> set[int]:
    """Bold is often faked by printing twice. pdfplumber's own remedy takes quadratic time."""
    seen: dict[tuple[str, int], list[float]] = {}
    repeats = set()
    for char in chars:
        text, row = char["text"], round(char["top"])
        near = (left for shift in (-1, 0, 1) for left in seen.get((text, row + shift), ()))
        if any(abs(left - char["x0"]) < char["width"] / 4 for left in near):
            repeats.add(id(char))
        else:
            seen.setdefault((text, row), []).append(char["x0"])
    return repeats


def main(seconds: int) -> None:
    # The limit on time also ends a child whose parent was killed.
    for kind, limit in (resource.RLIMIT_CPU, seconds), (resource.RLIMIT_AS, MEMORY_BYTES), (resource.RLIMIT_CORE, 0):
        with suppress(ValueError):  # The system's own limit is lower, or it has none of this kind.
            resource.setrlimit(kind, (limit, limit))
    sys.stdout.buffer.write(STARTED)
    sys.stdout.buffer.flush()
    sys.stdout.buffer.write(msgspec.json.encode(read(sys.stdin.buffer.read())))


if __name__ == "__main__":
    main(int(sys.argv[1]))
