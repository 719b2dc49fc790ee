"""The gauges while a store is down."""

from tests.support.deployment import deployment, event
from tests.support.servers import private_servers
from tests.support.waiting import eventually


def test_lag_is_withdrawn_and_not_frozen_while_postgres_is_down(servers):
    with private_servers(["postgres", "opa"]) as own:
        with deployment(own, other=servers.variables | own.variables, vectors=False) as made:
            roles = made.start("notify", "api")
            made.publish([event(), event()])

            def gauges():
                up = [roles.metric("lorelog_dependency_up", dependency=name) for name in ("kafka", "postgres", "opa")]
                return roles.metric("lorelog_consumer_lag"), roles.metric("lorelog_stored"), up

            eventually(lambda: gauges() == (2, 0, [1, 1, 1]), pause=0.5)
            own.stop("postgres")
            own.stop("opa")
            eventually(lambda: gauges() == (None, None, [1, 0, 0]), pause=0.5)
            own.start("postgres")
            eventually(lambda: gauges() == (2, 0, [1, 1, 0]), pause=0.5)
