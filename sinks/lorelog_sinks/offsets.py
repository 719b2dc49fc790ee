"""Moving checkpoints by hand. Running workers follow within a second."""

from datetime import datetime
from typing import NamedTuple

import msgspec

from lorelog_schemas.errors import Halt, Rejected
from lorelog_sinks.kafka.inspector import Inspector
from lorelog_sinks.postgres import checkpoints
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.status import gap


class Move(msgspec.Struct):
    topic: str
    partition: int
    checkpoint: int | None
    to: int
    reason: str


class Offsets(NamedTuple):
    database: Database
    inspector: Inspector
    topic: str

    async def rewind(self, to: int | datetime | None, partition: int | None, *, dry_run: bool) -> list[Move]:
        """Back to an offset, a time of publication or, with None, the first record. Never forwards."""
        spans = await self.inspector.spans(self.topic)
        if partition is not None and partition not in spans:
            raise Rejected(f"`{self.topic}` has no partition {partition}; it has 0 to {len(spans) - 1}.")
        if isinstance(to, datetime):
            targets = await self.inspector.offsets_at(self.topic, max(int(to.timestamp() * 1000), 0))
        else:
            targets = {number: max(to or 0, span.first) for number, span in spans.items()}
        topic_id = await self.inspector.topic_id(self.topic)
        moves = []
        async with self.database.transaction() as db:
            source = await checkpoints.register_source(db, self.topic, topic_id)
            for number in sorted(spans) if partition is None else [partition]:
                checkpoint = await checkpoints.lock_checkpoint(db, source, number)
                if checkpoint and (problem := gap(checkpoint.next, spans[number])):
                    raise Halt(f"Partition {number}: {problem}. Run `lorelog offsets accept-gap` first.")
                if checkpoint and targets[number] < checkpoint.next:
                    moves.append(Move(self.topic, number, checkpoint.next, targets[number], "rewind"))
            for move in [] if dry_run else moves:
                await checkpoints.move_checkpoint(db, source, move.partition, move.to)
        return moves

    async def accept_gap(self, *, dry_run: bool) -> list[Move]:
        """Goes on from the first record that Kafka holds, in each partition that cannot go on otherwise."""
        async with self.database.writer() as db:
            known = await checkpoints.find_source(db, self.topic)
            current = await checkpoints.topic_checkpoints(db, self.topic)
        topic_id, spans = await self.inspector.topic_id(self.topic), await self.inspector.spans(self.topic)
        recreated = known is not None and known.topic_id != topic_id
        moves = [
            Move(self.topic, number, current.get(number), span.first, problem)
            for number, span in spans.items()
            if (problem := "the topic was created anew" if recreated else gap(current.get(number), span))
        ]
        if moves and not dry_run:
            async with self.database.transaction() as db:
                source = await checkpoints.replace_source(db, self.topic, topic_id)
                for move in moves:
                    await checkpoints.move_checkpoint(db, source, move.partition, move.to)
                    await checkpoints.reuse_offsets(db, source, move.partition, spans[move.partition].end)
        return moves
