"""The settings of webhooks. Give the api and notify roles the same."""

from lorelog_schemas.settings import Count, Seconds, Section


class WebhookSettings(Section, frozen=True):
    webhook_allowed_networks: tuple[str, ...] = ()  # CIDR; these may be private, and may be reached without TLS
    webhook_follow_redirects: bool = False
    webhook_timeout: Seconds = 15
    webhook_first_retry: Seconds = 2
    webhook_attempts: Count = 32  # about a day
    webhook_pending_days: Seconds = 3
    webhook_log_days: Seconds = 30
