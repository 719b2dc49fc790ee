import pytest

from tests.chaos.checker import check
from tests.chaos.faults import KINDS, schedule
from tests.chaos.system import system

# The next batch loses its connection. A sequence is not rolled back, so only that one does.
FAIL_ONCE = """do $$ begin
    create sequence attempts;
    create function fail_once() returns trigger language plpgsql security definer as $f$ begin
        if nextval('attempts') = 1 then perform pg_terminate_backend(pg_backend_pid()); end if;
        return null;
    end $f$;
    create trigger fail_once before insert on ledger execute function fail_once();
end $$"""


@pytest.mark.timeout(900)
def test_each_kind_of_fault_is_survived_and_the_checker_catches_a_planted_bug():
    with system(seed=1) as running:
        for name in schedule(1, len(KINDS)):
            running.inject(KINDS[name])
        running.calm_down()
        assert running.load.record.erased
        assert check(running.deployment, running.load.record) == []

        for seat in "ingest-1", "ingest-2", "ingest-3":
            running.roles.pop(seat).stop()
        running.deployment.start("ingest", program=("-m", "tests.chaos.planted_bug"))
        running.deployment.rows(FAIL_ONCE, superuser=True)
        running.load.send(50)
        running.load.flush()
        running.deployment.ingested()
        assert "events were lost" in check(running.deployment, running.load.record)[0]
