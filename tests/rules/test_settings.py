import pytest

from lorelog_schemas.errors import Halt
from lorelog_schemas.settings import Settings


def test_variables_win_over_the_env_file(tmp_path):
    (tmp_path / "env").write_text(
        "# note\nLORELOG_KAFKA_BROKERS=a:1, b:2\nLORELOG_INDEX_INTERVAL=5\nLORELOG_OPA_URL=x=y\n"
    )
    settings = Settings.load({"LORELOG_HOME": str(tmp_path), "LORELOG_INDEX_INTERVAL": "7.5"})
    assert (settings.kafka_brokers, settings.index_interval, settings.opa_url) == (("a:1", "b:2"), 7.5, "x=y")


def test_defaults(tmp_path):
    settings = Settings.load({"LORELOG_HOME": str(tmp_path)})
    assert (settings.events_topic, settings.changes_topic) == ("user_action_stream", "user_memory_update")
    assert (settings.kafka_group, settings.checkpoint_interval, settings.index_interval) == ("lorelog", 30, 300)


def test_a_bad_or_missing_setting_is_named_and_secrets_are_not_shown(tmp_path):
    with pytest.raises(Halt, match="LORELOG_TOPIC_PARTITIONS"):
        Settings.load({"LORELOG_HOME": str(tmp_path), "LORELOG_TOPIC_PARTITIONS": "0"})
    with pytest.raises(Halt, match="LORELOG_KAFKA_BROKERS"):
        Settings().kafka_options()
    assert "hunter2" not in repr(Settings(kafka_password="hunter2"))
