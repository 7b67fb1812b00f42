import json
import logging
import stat

import pytest

from melmastoon import Melmastoon
from melmastoon.logs import JsonLines
from melmastoon.settings import Settings
from melmastoon_core.errors import Misconfigured
from tests.support.process import cli


def read(**variables):
    return Settings.read(variables, {}, unprefixed=True)


def test_the_default_is_loopback_and_an_empty_value_is_unset():
    assert (read().app_host, read(APP_PORT="").app_port, read(APP_PORT=" 80 ").app_port) == ("127.0.0.1", 3000, 80)


@pytest.mark.parametrize(
    ("variables", "named"),
    [
        ({"JWT_CUSTOMER_ACCESS_SECRET": "tiny-secret"}, "JWT_CUSTOMER_ACCESS_SECRET"),
        ({"MELMASTOON_SECRET_KEY": "tiny-secret"}, "MELMASTOON_SECRET_KEY"),
        ({"JWT_STAFF_SECRET": "tiny-secret" * 3, "JWT_CUSTOMER_ACCESS_SECRET": "tiny-secret" * 3}, "must differ"),
        ({"DATABASE_URL": "postgresql://user:tiny-secret@127.0.0.1/db"}, "MELMASTOON_SECRET_KEY"),
        ({"APP_PORT": "http"}, "APP_PORT"),
    ],
)
def test_an_unsafe_or_wrong_setting_is_named_and_not_printed(variables, named):
    with pytest.raises(Misconfigured, match=named) as raised:
        read(**variables)
    assert "tiny-secret" not in str(raised.value)


async def test_the_library_leaves_a_hosts_variables_alone(tmp_path, monkeypatch):
    for name in ("DATABASE_URL", "REDIS_URL", "RABBITMQ_HOST", "OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.setenv(name, "the host's own")
    monkeypatch.setenv("MELMASTOON_DATA_DIR", str(tmp_path))
    async with Melmastoon.open() as ai:
        result = await ai.complete("tutor.answer", {"question": "How do I approve a rate?"}, tenant="acme")
    assert [attempt.provider for attempt in result.provenance.attempts] == ["local"]
    assert (tmp_path / "melmastoon.db").exists()


def test_a_first_run_makes_secrets_that_last_and_that_only_the_owner_reads(tmp_path):
    (tmp_path / ".env").write_bytes(b"\xef\xbb\xbfexport MELMASTOON_JWT_CUSTOMER_CLAIM = 'id'\r\n")
    assert "Answered by local/extractive" in cli(tmp_path, "ask", "What is a capability?").stdout
    secret = (tmp_path / "data" / "secret.key").read_text()
    token = cli(tmp_path, "token", "--customer", "c1").stdout
    assert (token.count("\n"), token.split(".")[1].startswith("eyJpZCI6")) == (1, True)
    assert (tmp_path / "data" / "secret.key").read_text() == secret
    for path in (tmp_path / "data", *(tmp_path / "data").iterdir()):
        assert not path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO), path


def test_a_command_that_fails_says_why_without_a_traceback(tmp_path):
    done = cli(tmp_path, "run", "tutor.answer", '{"question": 5}', check=False)
    assert (done.returncode, "inputs.question" in done.stderr, "Traceback" in done.stderr) == (1, True, False)


def test_a_log_line_is_json_without_tokens_or_passwords():
    text = "GET /socket.io/?token=abc.def&projectId=1 eyJhbGciOiJIUzI1NiJ9.e30.sig amqp://guest:hunter2@127.0.0.1"
    line = json.loads(JsonLines().format(logging.makeLogRecord({"msg": text, "request_id": "r1"})))
    assert line["event"] == "GET /socket.io/?token=[hidden]&projectId=1 [hidden] amqp://[hidden]@127.0.0.1"
    assert line["requestId"] == "r1"
