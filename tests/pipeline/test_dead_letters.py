import base64
import json

from tests.support.deployment import event
from tests.support.exactness import assert_exact, stored


def letters(pipeline, *options):
    return pipeline.cli_json("dead-letters", "list", "--limit", 1000, *options)["items"]


def test_each_bad_record_is_kept_whole_with_its_cause_and_spares_its_neighbours(pipeline):
    tenant = pipeline.tenant()

    def spoiled(**fields):
        return json.dumps({k: v for k, v in event(tenant, **fields).items() if v is not None}).encode()

    bad = {
        b"not json": "not valid JSON",
        b"\xff\xfe\x00": "not UTF-8",
        b"[1, 2]": "must be a JSON object",
        b"[" * 100_000: "nested",
        b"": "empty",
        None: "empty",
        spoiled(user_id=None): "`user_id` is missing",
        spoiled(event_id="a\0b"): "`event_id` holds NUL",
        spoiled(user_id="\ud83d"): "`user_id` holds",
        spoiled(target_id="x" * 3000): "`target_id`",
        spoiled(timestamp="yesterday"): "`timestamp`",
        spoiled(timestamp="2999-01-01T00:00:00Z"): "`timestamp`",
        spoiled(amount="NaN"): "`amount`",
        spoiled(amount="1e999999"): "`amount`",
        spoiled(amount=float("inf")): "Infinity",
        spoiled(action_type="memory.erased"): "`action_type`",
        spoiled(action_type="preference", metadata={"value": "Excel"}): "`category`",
        spoiled(metadata=json.loads('{"a":' * 70 + "1" + "}" * 70)): "`metadata` is nested",
        spoiled(text="x" * 1_000_000): "the limit",
    }
    good = [event(tenant) for _ in bad]
    pipeline.ingested([record for pair in zip(bad, good, strict=True) for record in pair], partition=0)

    assert_exact(pipeline, tenant, good)
    kept = {x["record_base64"] and base64.b64decode(x["record_base64"]): x for x in letters(pipeline)}
    for record, cause in bad.items():
        assert cause in kept[record if record != b"" else ""]["reason"]
    assert pipeline.cli_json("status", "--tenant", tenant)["dead_letters"] == 12
    assert pipeline.cli_json("status")["dead_letters"] >= len(bad)


def test_nul_and_half_an_emoji_in_text_are_replaced(pipeline):
    tenant = pipeline.tenant()
    pipeline.ingested(
        [event(tenant, text=text, metadata={text: [text]}) for text in ("a", "b\0c", "d\ud83d", r"\u0000")]
    )
    expected = ["a", "b\ufffdc", "d\ufffd", r"\u0000"]
    assert [(row["text"], json.loads(row["metadata"])) for row in stored(pipeline, tenant)] == [
        (text, {text: [text]}) for text in expected
    ]


def test_an_id_with_other_content_is_a_conflict_and_the_first_wins(pipeline):
    tenant = pipeline.tenant()
    first = event(tenant, amount=100)
    pipeline.ingested([first, first | {"amount": 200}])
    filler = [event(tenant) for _ in range(500)]  # A large batch meets the taken id only in the ledger.
    pipeline.ingested([*filler, first | {"amount": 300}, first])
    pipeline.ingested([first | {"user_id": "someone_else"}])

    assert_exact(pipeline, tenant, [first, *filler])
    conflicts = letters(pipeline, "--tenant", tenant)
    assert [(x["kind"], json.loads(x["record"])["amount"]) for x in conflicts] == [
        ("conflict", n) for n in (200, 300, 100)
    ]
    assert "`event_id`" in conflicts[0]["reason"]


def test_events_of_an_unknown_tenant_are_replayed_once_it_exists(pipeline):
    early = [event("latecomer", user_id=f"u{number}", amount=number) for number in range(10)]
    pipeline.ingested([*early, early[0], event("latecomer", amount="Infinity")])
    ids = [letter["id"] for letter in letters(pipeline, "--tenant", "latecomer")]
    assert len(ids) == 12
    assert pipeline.cli_json("dead-letters", "replay", ids[0])["dead_letter"] == 1
    assert [letter["id"] for letter in letters(pipeline, "--tenant", "latecomer")] == ids

    pipeline.cli("tenant", "create", "latecomer")
    replayed = pipeline.cli_json("dead-letters", "replay", "--tenant", "latecomer")
    assert replayed == {"stored": 10, "duplicate": 1, "dead_letter": 1, "erased": 0}
    assert_exact(pipeline, "latecomer", early)

    [left] = letters(pipeline, "--tenant", "latecomer")
    assert (left["kind"], "`amount`" in left["reason"]) == ("invalid", True)
    assert pipeline.cli("dead-letters", "discard", check=False).returncode == 2
    assert pipeline.cli_json("dead-letters", "discard", left["id"]) == {"discarded": 1}
    assert "no dead letter" in pipeline.cli("dead-letters", "replay", left["id"], check=False).stderr


def test_a_page_of_large_letters_ends_early_and_the_next_has_the_rest(pipeline):
    pipeline.ingested(large := [event("bulky", text="x" * 900_000) for _ in range(12)])
    first = pipeline.cli_json("dead-letters", "list", "--tenant", "bulky")
    rest = pipeline.cli_json("dead-letters", "list", "--tenant", "bulky", "--cursor", first["next_cursor"])
    assert [json.loads(letter["record"]) for letter in first["items"] + rest["items"]] == large
    assert rest["next_cursor"] is None
    assert pipeline.cli_json("dead-letters", "discard", "--tenant", "bulky") == {"discarded": 12}
