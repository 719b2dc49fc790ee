"""Telling a relevant memory from the nearest stranger, with any model.

Cosines mean nothing by themselves: one model gives unrelated texts 0.1 and another 0.8. So each is measured against
the query's cosines with a fixed set of unrelated sentences, in units of their spread.
"""

import math
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lorelog_sinks.encoder import Encoder
from lorelog_sinks.vectors.interface import Vectors

# Distances are in spreads above the mean.
_AMONG_FEW = 1.85  # how close the nearest of very few memories must be
_AMONG_MANY = 4.3  # and the nearest of hundreds, one of which is always rather close by chance
_MANY = 500
_STANDING_OUT = 3.2  # This far ahead of the rest is enough, as for one note among a thousand orders.
_FOR_WORDS = 2.5  # what it is worth to have all the query's words
_FOR_DATE = 0.5
_AGAINST_STRANGERS = 2.2
_ENOUGH_WORDS = 0.85
_WORDS_ALONE = 0.25
_NOT_LATIN = re.compile(r"[^\W\x00-\u024f]")


class Scale(NamedTuple):
    """Of one query's cosines with what has nothing to do with it."""

    mean: float
    spread: float


class Calibration:
    def __init__(self, encoder: Encoder) -> None:
        sentences = Path(__file__).with_name("strangers.txt").read_text("utf-8").splitlines()
        english = np.array([sentence.isascii() for sentence in sentences])
        vectors = encoder.encode(sentences)
        languages = vectors[english], vectors[~english]
        self._centres = np.stack([language.mean(axis=0) for language in languages])
        self._spread = max(*map(_spread, languages), 1e-3)

    def scale(self, query: str, vector: Vectors) -> Scale:
        """A model that cannot read a script finds all its texts alike, and some find them rather like everything."""
        english, chinese = (self._centres @ vector).tolist()
        return Scale(max(english, chinese) if _NOT_LATIN.search(query) else english, self._spread)


class Evidence(NamedTuple):
    """What speaks for a search having found something."""

    closeness: float | None  # of the nearest memory; None if meaning could not be searched
    crowd: float  # the closeness of the last of the nearest
    coverage: float  # the greatest share of the query's words that one memory has
    strangers: float  # the share of the query's names that no memory has
    dated: bool  # It names a period, and there are memories of it.
    memories: int


def passes(evidence: Evidence) -> bool:
    if evidence.coverage >= _ENOUGH_WORDS:
        return True
    if evidence.closeness is None:
        return evidence.coverage >= _WORDS_ALONE
    many = min(math.log(evidence.memories, _MANY), 1)
    needed = min(_AMONG_FEW + (_AMONG_MANY - _AMONG_FEW) * many**2, max(evidence.crowd, 0) + _STANDING_OUT)
    # A name's absence says little of a few memories, and nothing of those in another language.
    doubt = _AGAINST_STRANGERS * evidence.strangers * many if evidence.coverage else 0
    return evidence.closeness + _FOR_WORDS * evidence.coverage + _FOR_DATE * evidence.dated - doubt >= needed


def _spread(vectors: Vectors) -> float:
    cosines = (vectors @ vectors.T)[~np.eye(len(vectors), dtype=bool)].reshape(len(vectors), -1)
    return float((cosines - cosines.mean(axis=1, keepdims=True)).std())
