"""From the lines on a PDF's pages to their text, without running headers, footers and page numbers."""

import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise

import msgspec

_MARGIN = 0.09  # of the page's height; body text begins about an inch in
_WIDE_MARGIN = 0.2  # where a line that stands apart from the body may also run
_NUMBER = re.compile(r"\d{1,9}")
_PAGE_NUMBER = re.compile(
    r"[-–— ]*((page|p\.) ?)?\d{1,3}( ?(of|/) ?\d{1,4})?[-–— ]*|[ivx]{1,5}|([第共] ?\d{1,4} ?页[ ,，/]*){1,2}", re.I
)
_WIDE = re.compile("[\u2e80-\u9fff\uff00-\uffef]")
# Many PDF writers map ordinary characters to the radicals that look like them, which no search would match.
_RADICAL = re.compile("[\u2f00-\u2fd5]")


class PdfLine(msgspec.Struct, array_like=True):
    """Positions are shares of the page, from its top left."""

    text: str
    top: float
    bottom: float
    right: float


class PdfPage(msgspec.Struct, array_like=True):
    lines: list[PdfLine]
    has_images: bool


def page_texts(pages: Sequence[PdfPage]) -> list[str]:
    marginal = [list(_marginal(page.lines)) for page in pages]
    seen = Counter(
        mark for number, lines in enumerate(marginal) for mark in {m for line in lines for m in _marks(line, number)}
    )
    enough = 2 if len(pages) < 6 else 3
    bodies = []
    for number, (page, lines) in enumerate(zip(pages, marginal, strict=True)):
        running = {
            id(line)
            for line in lines
            if _PAGE_NUMBER.fullmatch(line.text) or any(seen[mark] >= enough for mark in _marks(line, number))
        }
        bodies.append([line for line in page.lines if id(line) not in running])
    if not any(bodies) and not any(page.has_images for page in pages):
        bodies = [page.lines for page in pages]  # There is no body that they could be running over.
    texts = ("\n\n".join(map(_unwrapped, _paragraphs(body))) for body in bodies)
    return [_RADICAL.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text) for text in texts]


def _marginal(lines: list[PdfLine]) -> Iterator[PdfLine]:
    ordered = sorted(lines, key=lambda line: line.top)
    for index, line in enumerate(ordered):
        depth, height = min(line.bottom, 1 - line.top), line.bottom - line.top
        if depth <= _MARGIN:
            yield line
        elif depth <= _WIDE_MARGIN and len(ordered) > 1:
            highest = index == 0 and ordered[1].top - line.bottom > height
            lowest = index == len(ordered) - 1 and line.top - ordered[-2].bottom > height
            if (highest and line.top < 0.5) or (lowest and line.top > 0.5):
                yield line


def _marks(line: PdfLine, page: int) -> Iterator[Hashable]:
    """What a running line shares with its repeats: its text, but for one number that rises with the page."""
    upper = line.top < 0.5
    yield upper, line.text
    # Below the top margin such a line is a numbered heading.
    if line.bottom <= _MARGIN or not upper:
        for found in _NUMBER.finditer(line.text[:200]):
            yield upper, line.text[: found.start()], int(found[0]) - page, line.text[found.end() :]


def _paragraphs(lines: list[PdfLine]) -> Iterator[list[PdfLine]]:
    """One ends at a gap, or where the text goes back up to another column."""
    start = 0
    for end, (line, following) in enumerate(pairwise(lines), 1):
        height = line.bottom - line.top
        if following.top - line.bottom > 1.2 * height or following.top < line.top - height:
            yield lines[start:end]
            start = end
    if lines:
        yield lines[start:]


def _unwrapped(lines: list[PdfLine]) -> str:
    """So that a word or an id that was split over two lines can be found."""
    edge = max(line.right for line in lines)
    parts = []
    for line, following in pairwise(lines):
        wide = _WIDE.match(line.text[-1]) or _WIDE.match(following.text)
        # The rows of a table are of one length too, and their numbers must not run together.
        if line.right < edge - 0.1 or (
            line.text[-1].isdigit() and (following.text[0].isdigit() or (wide and " " in line.text))
        ):
            parts.append(line.text + "\n")
        elif re.fullmatch("[a-z]-[a-z]", line.text[-2:] + following.text[0]):
            parts.append(line.text[:-1])
        else:
            parts.append(line.text if wide or re.fullmatch(r"\w-", line.text[-2:]) else line.text + " ")
    return "".join(parts) + lines[-1].text
