"""Cutting text into passages that the embedding model reads whole."""

import re
from collections.abc import Iterator
from typing import NamedTuple

# About 120 tokens, in English and in Chinese alike.
PASSAGE_BYTES = 500
# The best place to cut comes first: paragraph, sentence, line, clause, word, and beside a Chinese character.
_BREAKS = tuple(
    map(
        re.compile,
        (r"\n\s*\n", r"[。！？][”’」』）]*|[.!?][\"')]*\s", r"\n", r"[；，、]|[;,]\s", r"\s", "[\u3400-\u9fff]"),
    )
)
_VISIBLE = re.compile(r"\S")
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
_UNDERLINE = re.compile(r" {0,3}(=+|-+)")
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")
_LONGEST_TITLE = 100


class Excerpt(NamedTuple):
    text: str
    page: int | None = None
    section: str | None = None


def cut(whole: Excerpt) -> Iterator[Excerpt]:
    """Nothing but white space is lost."""
    text, position = whole.text, 0
    while visible := _VISIBLE.search(text, position):
        start = visible.start()
        window = text[start : start + PASSAGE_BYTES].encode()[:PASSAGE_BYTES].decode(errors="ignore")
        position = start + len(window)
        if _VISIBLE.search(text, position):
            position = start + _best_cut(window)
        yield whole._replace(text=text[start:position].rstrip())


def _best_cut(window: str) -> int:
    for pattern in _BREAKS:
        if found := list(pattern.finditer(window, len(window) // 3)):
            return found[-1].end()
    return len(window)


def markdown_sections(text: str) -> Iterator[Excerpt]:
    """Each begins at a heading. A heading with nothing under it stays with the next."""
    lines = text.split("\n")
    titles: dict[int, str] = {}
    start = body = 0
    for number, size, level, title in _headings(lines):
        if any(map(str.strip, lines[body:number])):
            yield Excerpt("\n".join(lines[start:number]), section=" > ".join(titles.values()) or None)
            start = number
        titles = {depth: name for depth, name in titles.items() if depth < level} | {level: title[:_LONGEST_TITLE]}
        body = number + size
    yield Excerpt("\n".join(lines[start:]), section=" > ".join(titles.values()) or None)


def _headings(lines: list[str]) -> Iterator[tuple[int, int, int, str]]:
    """Line number, number of lines, level and title."""
    fence = None
    for number, line in enumerate(map(str.rstrip, lines)):
        mark = _FENCE.match(line)
        if fence is not None:
            fence = None if mark and mark.end() == len(line) and mark[1].startswith(fence) else fence
        elif mark:
            fence = mark[1]
        elif heading := _HEADING.fullmatch(line):
            closed = heading[2].rstrip("#")
            yield number, 1, len(heading[1]), closed.rstrip() if closed.endswith(" ") else heading[2]
        elif number and (rule := _UNDERLINE.fullmatch(line)) and _stands_alone(lines, number - 1):
            yield number - 1, 2, 1 if rule[1][0] == "=" else 2, lines[number - 1].strip()


def _stands_alone(lines: list[str], number: int) -> bool:
    return lines[number][:1].isalnum() and (number == 0 or not lines[number - 1].strip())
