from datetime import timedelta
from itertools import product

from tests.derive.events import fact, fold_all, mine_all, stated
from tests.derive.histories import START
from tests.support.matrix import FOR_PERSON, USERS, Entry, marker

_PLACES = list(product(USERS, ("general", "sales")))


def _claims(tenant):
    """Some that the role has folded, and some that still wait."""
    for name in "folded", "queued":
        fold_all(tenant)
        for user, scope in _PLACES:
            preference = stated(marker(tenant, user, "preference", scope), category=name, scope=scope)
            claim = fact("switch", name, marker(tenant, user, "fact", scope), scope=scope)
            tenant.store(preference | {"user_id": user}, claim | {"user_id": user})


def _habits(tenant):
    for user, scope in _PLACES:
        fields = {"user_id": user, "scope": scope, "action_type": marker(tenant, user, "review", scope)}
        tenant.store(*(fields | {"timestamp": (START + timedelta(weeks=week)).isoformat()} for week in range(8)))
    mine_all(tenant)


def _listing(path, prepare=None, **query):
    return Entry("GET", path, FOR_PERSON, lambda case: {"user_id": case.user} | query, shows="some", prepare=prepare)


ENTRIES = [
    _listing("/v1/preferences", _claims),
    _listing("/v1/preferences", _claims, history=True),
    _listing("/v1/facts", _claims),
    _listing("/v1/facts", _claims, query="switch", history=True),
    _listing("/v1/facts", _claims, entity="switch", depth=3),
    _listing("/v1/habits", _habits),
]
