"""`python -m tests.support.dying TASK run ingest` cancels that task of aiokafka's once batches flow."""

import sys
from operator import attrgetter

from lorelog_cli.main import main
from lorelog_streams import batches

task_of = attrgetter(sys.argv.pop(1))


def deliveries(self, *arguments, original=batches._Thread._deliveries):
    if found := original(self, *arguments):
        task_of(self._consumer).cancel()
    return found


batches._Thread._deliveries = deliveries
main()
