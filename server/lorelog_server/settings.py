"""The settings of the `api` role."""

from lorelog_schemas.settings import Count, Seconds, Section


class ApiSettings(Section, frozen=True):
    api_rate_limit: Count = 2000  # requests a second, for each credential and process
    api_kafka_timeout: Seconds = 4  # so that the 503 arrives before common clients give up, at 5
    api_wait_timeout: Seconds = 10
    api_cors_origins: tuple[str, ...] = ()
    opa_timeout: Seconds = 2
