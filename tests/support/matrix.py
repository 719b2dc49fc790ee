"""The access matrix: two tenants with the same two users, and every kind of credential.

Each stored text holds a marker that says whose it is. Whatever a route answers, it may hold only the markers that the
credential may read.
"""

import itertools
import re
from collections.abc import Callable, Collection
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

from tests.support.api import ApiTenant
from tests.support.oidc import Issuer

USERS = ("alice", "bob")
TARGET = "PO-2026-001"  # of every event
QUERY = "switch purchase"  # in every text

# The kinds of credential. `own` is bound to the user whom the call is about, and `other` to the other one.
ADMIN = {"admin"}
AGENT = {"agent", "sales_agent"}
APPROVER = {"approver", "other_oidc_approver"}
PRODUCER = {"producer"}
OWNER = {"own_token", "own_sales_token", "own_oidc"}
STRANGER = {"other_token", "other_oidc"}
INVALID = {"none", "made_up", "revoked", "token_of_revoked", "expired_oidc", "forged_oidc"}

FOR_PERSON = ADMIN | AGENT | OWNER
HISTORY = FOR_PERSON | APPROVER
SIGNED_IN = HISTORY | PRODUCER | STRANGER
PUBLIC = SIGNED_IN | INVALID

_SCOPES = dict.fromkeys(("agent", "approver"), "general") | dict.fromkeys(("sales_agent", "own_sales_token"), "sales")
_MARKER = re.compile(r"mark(\d+)x([a-z]+?)x([a-z]+?)x(general|sales)")
_worlds = itertools.count()


class Marker(NamedTuple):
    world: str
    user: str
    action_type: str
    scope: str

    def __str__(self):
        return "mark" + "x".join(self)


class Case(NamedTuple):
    """One call: a kind of credential of this tenant asks about this user."""

    tenant: ApiTenant
    user: str
    kind: str

    @property
    def scope(self):
        """One that the credential reaches."""
        return _SCOPES.get(self.kind, "general")


def about_user(case):
    return {"user_id": case.user}


def nothing(case):
    return {}


@dataclass(frozen=True)
class Entry:
    """Kinds outside `allowed` must get a 401 or a 403."""

    method: str
    path: str
    allowed: Collection[str]
    fields: Callable[[Case], dict] = about_user  # the body or query
    _: KW_ONLY
    send: Callable[[Any, Case], Any] | None = None  # in place of `fields`: makes the call, and returns the response
    statuses: Collection[int] = (200,)  # for the allowed
    shows: str | None = None  # "all": every marker that the credential may read of the user; "some": at least one
    across_users: bool = False  # it may show the other user too, as far as the credential reaches
    prepare: Callable[[ApiTenant], None] | None = None  # stores more first, such as texts made by `marker`
    destroys: bool = False  # it gets tenants of its own, and the allowed kinds call last


class World:
    """One tenant, filled, with its credentials."""

    def __init__(self, api):
        self.tenant = tenant = api.tenant()
        tenant.world = self.name = str(next(_worlds))
        places = itertools.product(USERS, ("approval", "note", "view"), ("general", "sales"))
        self.markers = {Marker(self.name, *place) for place in places}
        tenant.store(*map(_event, sorted(self.markers)))
        self._issuer = Issuer()
        self._issuer.serve(tenant, roles={"managers": "approver"})
        self._keys = {role: tenant.key(role) for role in ("admin", "agent", "approver", "producer")}
        self._keys |= {"sales_agent": tenant.key("agent", "sales"), "revoked": tenant.key("admin")}
        self._keys |= {"none": api.credential(None), "made_up": api.credential("llk_" + "0" * 64)}
        self.credentials = {user: self._keys | self._bound(user, other) for user, other in (USERS, USERS[::-1])}
        tenant.admin.delete("/v1/keys", key_id=self._keys["revoked"].key_id)

    def _bound(self, user, other):
        tenant, issuer = self.tenant, self._issuer
        forger = Issuer()
        forger.key_id = issuer.key_id
        return {
            "own_token": tenant.token(user),
            "own_sales_token": self._keys["sales_agent"].token(user),
            "own_oidc": issuer.login(tenant, user),
            "other_token": tenant.token(other),
            "other_oidc": issuer.login(tenant, other, roles=["admin"]),  # a role that the tenant has not mapped
            "other_oidc_approver": issuer.login(tenant, other, roles=["managers"]),
            "token_of_revoked": self._keys["revoked"].token(user),
            "expired_oidc": issuer.login(tenant, user, exp=1_700_000_000),
            "forged_oidc": forger.login(tenant, user),
        }

    def may_read(self, case, marker, across_users):
        kind, about = case.kind, marker.user == case.user
        if marker.world != self.name or _SCOPES.get(kind, marker.scope) != marker.scope or not (about or across_users):
            return False
        if kind in ADMIN or (about and kind in AGENT | OWNER) or (not about and kind.startswith("other")):
            return True
        return kind in APPROVER and marker.action_type == "approval"


def marker(tenant, user, action_type, scope):
    """A word to put into what `prepare` stores."""
    return str(Marker(tenant.world, user, action_type.replace("_", ""), scope))


def markers_in(text):
    return {Marker(*found) for found in _MARKER.findall(text)}


def _event(marker):
    _, user, action_type, scope = marker
    fields = {"event_id": f"{user}-{action_type}-{scope}", "user_id": user, "action_type": action_type, "scope": scope}
    return fields | {"target_id": TARGET, "text": f"{QUERY} {marker}", "status": str(marker), "amount": 100}
