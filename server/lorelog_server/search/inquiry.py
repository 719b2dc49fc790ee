"""The first step of a search: what it looks for, where it may look, and which words match."""

import asyncio
from collections.abc import Callable, Collection
from datetime import datetime
from typing import NamedTuple, TypeVar

from lorelog_schemas.api.search import SearchRequest
from lorelog_server.search.corpus import Corpus, Mask
from lorelog_server.search.keywords import Matches, match
from lorelog_server.search.question import Question, read_example, read_question
from lorelog_server.search.selection import Selection, example_of

T = TypeVar("T")
_QUICK_MEMORIES, _QUICK_CHARACTERS = 5000, 1000


class Inquiry(NamedTuple):
    request: SearchRequest
    selection: Selection
    corpus: Corpus
    allowed: Mask
    text: str  # the query, or the example that results should be like
    question: Question
    matches: Matches


async def open_inquiry(
    selection: Selection, corpus: Corpus, request: SearchRequest, without_types: Collection[str], example: str | None
) -> Inquiry | str:
    """Or else the reason why there can be no result."""
    if not len(corpus):
        return "no memories"
    allowed, text = await selection.allowed(corpus, request, without_types), request.query or example
    if request.query is None and (models := await selection.models(request)):
        text = text or example_of(models)
        allowed &= await selection.others(corpus, request, models)
    if not allowed.any():
        return "no memories"  # Whether some are hidden is not for the caller to know.
    if not text:
        return "no such event or target"

    def read() -> Inquiry:
        now = datetime.now(selection.tenant.zone)
        question = read_example(text) if request.query is None else read_question(text, now)
        return Inquiry(request, selection, corpus, allowed, text, question, match(corpus, allowed, question))

    inquiry = await compute(read, corpus, text)
    mentions = inquiry.matches.mentions
    return inquiry if mentions is None or mentions.any() else "no memory has that id"


async def compute(work: Callable[[], T], corpus: Corpus, text: str = "") -> T:
    """Off the event loop, unless a thread would cost more than the work."""
    quick = len(corpus) < _QUICK_MEMORIES and len(text) < _QUICK_CHARACTERS
    return work() if quick else await asyncio.to_thread(work)
