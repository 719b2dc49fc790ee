"""The field map: where an event's fields are in a record of another shape. Topics and `lorelog send` share it."""

from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

from lorelog_schemas.decoding import to_event
from lorelog_schemas.errors import Rejected
from lorelog_schemas.events import Event
from lorelog_schemas.hashing import Hasher
from lorelog_schemas.jsontext import encode_json, scrub
from lorelog_schemas.sources.envelopes import Fields, recognize
from lorelog_schemas.sources.paths import find, remove

Extras = list[tuple[str, Any]]  # for `metadata`
TARGETS = Event.__struct_fields__
KAFKA = "$kafka"  # Paths that begin with this read the record's key, headers and time.
METADATA = "metadata."
_SAMPLE = {"event_id": "e", "tenant_id": "t", "user_id": "u", "action_type": "a", "timestamp": 0}


class FieldMap:
    """Fields that it does not name are read under their own names, and whatever is left over becomes metadata.

    `namespace` keeps derived ids apart from those of other maps. Raises `Rejected` if the map is not valid.
    """

    def __init__(
        self,
        fields: Mapping[str, Sequence[str]],
        constants: Mapping[str, Any],
        tenant: str | None = None,
        id_from: Sequence[str] = (),
        namespace: str = "",
    ) -> None:
        _check(fields, constants, tenant, id_from)
        self.fields, self.constants, self.tenant, self.id_from = fields, constants, tenant, id_from
        self._namespace = namespace
        self.paths = [*(path for choices in fields.values() for path in choices), *id_from]
        self.reads_kafka = any(path.startswith(KAFKA) for path in self.paths)

    def renamed(self, rename: Callable[[str], str], also: Sequence[str]) -> "FieldMap":
        """The same map with other paths. It also reads the targets in `also` under their own names."""
        fields = {target: [target] for target in also if target not in self.constants}
        fields |= {target: list(map(rename, choices)) for target, choices in self.fields.items()}
        return FieldMap(fields, self.constants, self.tenant, list(map(rename, self.id_from)), self._namespace)

    def apply(self, document: Fields, hasher: Hasher, published: int | None = None) -> tuple[Fields, Extras]:
        """The arguments for `to_event`. Uses up the document. Raises only if it names another tenant."""
        unwrap = recognize(document)
        chosen = self._choose(document, hasher)
        fields = unwrap(document, published) if unwrap else document
        extras: Extras = []
        displaced: Extras = []
        for target, value in chosen.items():
            if target.startswith(METADATA):
                extras += [] if value is None else [(target.removeprefix(METADATA), value)]
                continue
            if (own := fields.get(target)) is not None and own != "" and own != value:
                displaced.append((target, own))
            fields[target] = value
        if self.tenant is not None:
            if (named := fields.get("tenant_id")) not in (None, "", self.tenant) and str(named) != self.tenant:
                raise Rejected(f"`tenant_id` names another tenant than `{self.tenant}`")
            fields["tenant_id"] = self.tenant
        return fields, extras + displaced

    def _choose(self, document: Fields, hasher: Hasher) -> Fields:
        """The values that the map sets. It takes them out of the document."""
        chosen, used = dict(self.constants), []
        if self.id_from:
            chosen["event_id"] = self._derive_id([find(document, path) for path in self.id_from], hasher)
        for target, choices in self.fields.items():
            chosen[target] = None
            for path in choices:
                if (value := find(document, path)) is not None:
                    chosen[target] = value
                    used.append(path)
                    break
        for path in used:
            remove(document, path)
        if self.reads_kafka:
            document.pop(KAFKA, None)
        return chosen

    def _derive_id(self, values: list[Any], hasher: Hasher) -> str | None:
        if all(value is None for value in values):
            return None
        # A number means its digits, as in any id.
        texts = [value if value is None or isinstance(value, str | dict | list) else str(value) for value in values]
        try:
            return derived_id(hasher, encode_json(scrub([self._namespace, *texts])))
        except RecursionError:
            return None


def derived_id(hasher: Hasher, material: bytes) -> str:
    """Keyed, or an id in a notification would give away the amount that went into it. The recipe must never change."""
    return hasher.event("", material.decode()).hex()


def _check(
    fields: Mapping[str, Sequence[str]], constants: Mapping[str, Any], tenant: str | None, id_from: Sequence[str]
) -> None:
    for target in *fields, *constants:
        if target not in TARGETS and not (target.startswith(METADATA) and target != METADATA):
            close = get_close_matches(target, TARGETS, 1)
            hint = f"Did you mean `{close[0]}`?" if close else f"The fields are {', '.join(TARGETS)}."
            raise Rejected(f"`{target}` is no field of an event. {hint} Anything else is `metadata.NAME`.")
    if both := fields.keys() & constants.keys():
        raise Rejected(f"`{min(both)}` is both read from the record and a constant")
    if empty := [target for target, choices in fields.items() if not choices or "" in choices]:
        raise Rejected(f"`{empty[0]}` names nothing to read")
    if "event_id" in constants:
        raise Rejected("`event_id` cannot be a constant: each event needs its own")
    if "tenant_id" in constants:
        raise Rejected("`tenant_id` cannot be a constant: give the tenant itself")
    if id_from and "event_id" in fields:
        raise Rejected("`event_id` is both read from the record and derived")
    own = {target: value for target, value in constants.items() if target in TARGETS}
    to_event(_SAMPLE | own | ({} if tenant is None else {"tenant_id": tenant}))
