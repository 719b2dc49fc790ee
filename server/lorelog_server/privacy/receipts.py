"""Seeing a job through while its caller waits."""

from lorelog_schemas.api.privacy import Receipt
from lorelog_schemas.settings import Seconds, Section
from lorelog_server.services import Services
from lorelog_sinks.privacy.jobs import read_receipt
from lorelog_sinks.privacy.worker import PrivacyWorker


class ErasureSettings(Section, frozen=True):
    erasure_wait: Seconds = 20  # after which the caller gets a receipt that is still pending


async def finished_receipt(services: Services, receipt_id: str) -> Receipt:
    """It is pending if a store is down, or the job is long."""
    await services.get(PrivacyWorker).finish(receipt_id, services.settings.section(ErasureSettings).erasure_wait)
    async with services.database.writer() as db:
        return await read_receipt(db, receipt_id)
