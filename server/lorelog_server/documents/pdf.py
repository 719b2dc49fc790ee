"""The text of a PDF's pages, read in a child process."""

import asyncio
import math
import re
import sys
from contextlib import suppress
from subprocess import DEVNULL, PIPE

import msgspec

from lorelog_schemas.errors import Rejected, Unavailable
from lorelog_server.documents.layout import PdfPage, page_texts

MAX_PAGES = 2000
MEMORY_BYTES = 2 << 30
STARTED = b"\n"
_BROKEN = "The PDF is broken or incomplete, and cannot be read. Export it again."
_UNMAPPED = re.compile(r"\(cid:\d+\)")  # how pdfminer writes a glyph that stands for no known character


async def read_pdf(data: bytes, seconds: float) -> list[str]:
    """One text for each page; at least one of them is not empty."""
    # The parser would salvage the first pages of a cut-off file, and say nothing of the rest.
    if b"%%EOF" not in data.rstrip(b"\0\r\n ")[-4096:]:
        raise Rejected(_BROKEN)
    return await asyncio.to_thread(_texts, await _run_child(data, seconds))


async def _run_child(data: bytes, seconds: float) -> bytes:
    command = sys.executable, "-P", "-m", "lorelog_server.documents.pdf_process", str(math.ceil(seconds) + 1)
    # Its errors may quote the file, so they stay out of the log.
    child = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
    try:
        async with asyncio.timeout(seconds):
            output, _ = await child.communicate(data)
    except TimeoutError:
        raise Rejected(f"Reading the PDF took more than {seconds:g} seconds. Upload it in parts.") from None
    finally:
        with suppress(ProcessLookupError):
            child.kill()
        await child.wait()
    if not output.startswith(STARTED):
        raise Unavailable("The PDF reader did not start. Check that pdfplumber is installed.")
    if child.returncode:
        raise Rejected(_BROKEN)
    return output


def _texts(output: bytes) -> list[str]:
    pages: list[PdfPage] | str = msgspec.json.decode(output, type=list[PdfPage] | str)
    if isinstance(pages, str):
        raise Rejected(pages)
    if not pages:
        raise Rejected(_BROKEN)
    texts = [_readable(text) for text in page_texts(pages)]
    if not any(texts):
        raise Rejected("The PDF has no readable text; it is probably scanned. Run OCR on it, and upload it again.")
    return texts


def _readable(text: str) -> str:
    text = _UNMAPPED.sub("\ufffd", text)
    return "" if 2 * text.count("\ufffd") > len("".join(text.split())) else text
