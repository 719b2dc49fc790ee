"""Telling a relevant memory from the nearest stranger, with any model.

Cosines mean nothing by themselves: one model gives unrelated texts 0.1 and another 0.8. So each is measured against
the query's cosines with a fixed set of unrelated sentences, in units of their spread.
"""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lorelog_server.search.corpus import Mask, Numbers, Scores
from lorelog_sinks.encoder import Encoder
from lorelog_sinks.vectors.interface import Vectors

ACTION, NOTE, TURN = range(3)  # the kinds of memory

# Distances are in spreads above the mean.
_ALONE = np.array([2.3, 2.0, 2.0])  # how close the only one of a kind must be; office language is near any request
_AMONG_MANY = 4.75  # and the nearest of hundreds, one of which is always rather close by chance
_MANY = 500
_FOLLOWING = 2.8  # enough for the others of a kind, once one has passed
_FOR_WORDS = 4.0  # what it is worth to have all the query's words
_FOR_DATE = 0.5
_AGAINST_STRANGERS = 2.7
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
        self._spreads = [max(_spread(language), 1e-3) for language in languages]

    def scale(self, query: str, vector: Vectors) -> Scale:
        """A model that cannot read a script finds all its texts alike, and some find them rather like everything."""
        english, chinese = (self._centres @ vector).tolist()
        if _NOT_LATIN.search(query):
            return Scale(max(english, chinese), max(self._spreads))
        return Scale(english, self._spreads[0])


class Evidence(NamedTuple):
    """What speaks for each candidate. The arrays are parallel."""

    closeness: Scores  # NaN if its meaning could not be compared
    coverage: Scores  # its share of the query's words
    dated: Mask  # It is of a period that the query names.
    kinds: Numbers


def admitted(evidence: Evidence, memories: Numbers, strangers: float) -> Mask:
    """Each kind is judged apart, so that a note neither hides among a thousand orders nor lets them in.

    `memories` counts the searched ones of each kind. `strangers` is the share of the query's names that none has.
    """
    closeness, coverage, dated, kinds = evidence
    strength = closeness + _FOR_WORDS * coverage + _FOR_DATE * dated
    many = np.minimum(np.log(np.maximum(memories, 1)) / np.log(_MANY), 1)
    # A name's absence says little of a few memories, and nothing of those in another language.
    doubt = _AGAINST_STRANGERS * strangers if coverage.any() else 0
    needed = _ALONE + (_AMONG_MANY - _ALONE + doubt) * many
    passed = (strength >= needed[kinds]) | (coverage >= np.where(np.isnan(closeness), _WORDS_ALONE, _ENOUGH_WORDS))
    opened = np.bincount(kinds[passed], minlength=len(memories)) > 0
    # Of a query with several keywords, the model may heed only one.
    verdicts: Mask = passed | (opened[kinds] & ((strength >= _FOLLOWING) | (coverage >= _WORDS_ALONE)))
    return verdicts


def _spread(vectors: Vectors) -> float:
    cosines = (vectors @ vectors.T)[~np.eye(len(vectors), dtype=bool)].reshape(len(vectors), -1)
    return float((cosines - cosines.mean(axis=1, keepdims=True)).std())
