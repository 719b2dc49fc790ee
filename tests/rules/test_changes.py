from datetime import UTC

import msgspec
from hypothesis import given
from hypothesis import strategies as st

from lorelog_schemas.changes import Change, Happening, change_opening, decode_happening, encode_happenings

texts = st.text(st.sampled_from('\n{}[]",\\%b李') | st.characters(codec="utf-8"))
happenings = st.builds(
    Happening, texts, texts, st.none() | texts, st.none() | texts, st.datetimes(timezones=st.just(UTC))
)


@given(st.lists(happenings, max_size=5), texts, texts, st.integers(0, 2**63 - 1))
def test_a_change_made_of_parts_equals_one_made_whole(events, tenant_id, user_id, version):
    for event, encoded in zip(events, encode_happenings(events), strict=True):
        line = b"%b%d,%b" % (change_opening(tenant_id, user_id, "p_1"), version, encoded)
        whole = Change(
            **msgspec.structs.asdict(event), tenant_id=tenant_id, user_id=user_id, person="p_1", version=version
        )
        assert b"\n" not in line
        assert msgspec.json.decode(line) == msgspec.to_builtins(whole)
        assert decode_happening(encoded) == event
