"""`python -m tests.support.starving run ingest` gets no batch from Faust, and has little patience."""

from lorelog_cli.main import main
from lorelog_streams import batches, ingest

batches._Thread._deliveries = lambda *_: {}
ingest._STARVED_SECONDS = 1
main()
