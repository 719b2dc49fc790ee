"""The numbers behind derived knowledge. Every role must have the same."""

from typing import Annotated

import msgspec

from lorelog_schemas.settings import Count, Section

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


class KnowledgeSettings(Section, frozen=True):
    known_confidence: Share = 0.8  # above this a version is stated as known
    conflicts_to_change: Count = 3
    first_confidence: Share = 0.5  # of a preference that was observed once
    observed_ceiling: Share = 0.95
    agreement_gain: Share = 0.3  # the part of the way to the ceiling that one agreeing signal goes
    conflict_loss: Share = 0.1  # the part of the confidence that one conflicting signal takes
    extracted_confidence: Share = 0.75
    half_life_days: Annotated[float, msgspec.Meta(gt=0)] = 365  # of confidence that was not stated
    many_valued_predicates: tuple[str, ...] = ()  # beside the built-in ones
    single_valued_predicates: tuple[str, ...] = ()
