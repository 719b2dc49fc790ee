"""Telling a relevant memory from the nearest stranger, with any model.

Cosines mean nothing by themselves: one model gives unrelated texts 0.1 and another 0.8. So each is measured against
the query's cosines with a fixed set of unrelated sentences, in units of their spread.
"""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lorelog_sinks.encoder import Encoder
from lorelog_sinks.vectors.interface import Vectors

_THRESHOLD = 1.0
_COVERAGE_WEIGHT = 4.0
_STRANGER_WEIGHT = 3.0
_KEYWORDS_ALONE = 0.3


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

    def scale(self, query: Vectors) -> Scale:
        """A model that cannot read a language finds all its texts alike, so the nearer language counts."""
        return Scale(float((self._centres @ query).max()), self._spread)


class Evidence(NamedTuple):
    """What speaks for a search having found something."""

    closeness: float | None  # of the nearest memory, in spreads above the mean; None if meaning could not be searched
    coverage: float  # the best keyword score, as a share of the possible one
    strangers: float  # the share of the query's names that no memory has
    memories: int


def passes(evidence: Evidence) -> bool:
    if evidence.closeness is None:
        return evidence.coverage >= _KEYWORDS_ALONE
    luck = math.sqrt(2 * math.log(evidence.memories))
    return evidence.coverage >= 0.8 or (
        evidence.closeness - luck + _COVERAGE_WEIGHT * evidence.coverage - _STRANGER_WEIGHT * evidence.strangers
        >= _THRESHOLD
    )


def _spread(vectors: Vectors) -> float:
    cosines = (vectors @ vectors.T)[~np.eye(len(vectors), dtype=bool)].reshape(len(vectors), -1)
    return float((cosines - cosines.mean(axis=1, keepdims=True)).std())
