"""Settings of derived knowledge."""

from typing import Annotated

import msgspec

from lorelog_schemas.settings import Count, Seconds, Section

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


class KnowledgeSettings(Section, frozen=True):
    """The api and derive roles must have the same."""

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


class ExtractionSettings(Section, frozen=True):
    extraction_url: str = ""  # up to and including /v1; extraction is off without it
    extraction_model: str = ""
    extraction_api_key: str = ""
    extraction_options: str = "{}"  # JSON that is laid over each request; null removes a field
    extraction_categories: tuple[str, ...] = ("report_format", "language", "contact_channel", "tool", "travel", "food")
    extraction_batch_size: Count = 8
    extraction_max_characters: Count = 20_000  # of one request, and so of one message
    extraction_concurrency: Count = 4
    extraction_timeout: Seconds = 120
    extraction_attempts: Count = 6
    extraction_retry_pause: Seconds = 15  # doubles with each attempt
