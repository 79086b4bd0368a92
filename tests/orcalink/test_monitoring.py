"""The `[monitoring]` table, and the log's two formats."""

import asyncio
import json
import logging
import subprocess
import sys

import pytest

from orcalink.errors import StartError
from orcalink.monitoring.logs import JsonLines, TextLines
from orcalink.monitoring.monitor import open_monitor
from orcalink.run_gateway import GatewayConfig, running_gateway
from orcalink.run_host import HostConfig
from orcalink.settings.file import SettingsFile
from tests.support import postgres
from tests.support.collector import scrape, scraped
from tests.support.waiting import free_port, until

SECRET = "pa\"ss\\wörd'-0123"
HEADERS = 'otlp_headers = { Authorization = "Bearer ${KEY}" }'


def settings(tmp_path, table, **environment):
    (path := tmp_path / "orcalink.toml").write_text(f"[monitoring]\n{table}")
    return SettingsFile.read(path, environment)


@pytest.mark.parametrize("formatter", [TextLines, JsonLines])
@pytest.mark.parametrize("quoted", [str, repr, json.dumps])
def test_a_secret_is_masked_however_it_is_quoted(formatter, quoted):
    error = ValueError(quoted(SECRET))
    record = logging.makeLogRecord(
        {"msg": "%s", "args": (quoted(SECRET),), "exc_info": (ValueError, error, None)}
        | {"levelname": "ERROR", "name": "gateway", "fields": {"chat": SECRET}}
    )
    line = formatter([SECRET[:8], SECRET, "a", ""]).format(record)
    assert "0123" not in line and line.count("[secret]") == (3 if formatter is JsonLines else 2)


def test_a_json_line_is_one_line_whatever_it_says():
    said = 'two\nlines, 中文, "quotes" and half a pair \ud83d'
    record = logging.makeLogRecord({"msg": said, "created": 0, "fields": {"seconds": 1.5}})
    record.levelname, record.name = "INFO", "gateway"
    line = JsonLines([]).format(record)
    assert line.isascii() and "\n" not in line
    assert json.loads(line) == {
        "time": "1970-01-01T00:00:00.000+00:00",
        "level": "info",
        "logger": "gateway",
        "message": said,
        "seconds": 1.5,
    }


@pytest.mark.parametrize("path", ["", "/", "/v1/traces", "/v1/traces/"])
def test_settings_as_people_write_them_mean_the_same(tmp_path, path):
    table = f'log_format = " JSON"\notlp_endpoint = "http://otel:4318{path}"'
    read = GatewayConfig.read(settings(tmp_path, table)).monitoring
    assert (read.log_format, read.otlp_endpoint) == ("json", "http://otel:4318/v1/traces")


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ('log_format = "xml"', "log_format.*json"),
        ('metrics_listen = "9464"', "metrics_listen: write a host and a port"),
        ('metrics = "127.0.0.1:9464"', "metrics_listen"),
        ('otlp_endpoint = "otel:4318"', "otlp_endpoint: write a whole address"),
        ('otlp_endpoint = "https://me:hunter2@otel"', "otlp_endpoint: .*otlp_headers"),
        ('otlp_headers = { Key = "hunter2\\n2" }', "otlp_headers.Key: write it on one line"),
    ],
)
def test_a_wrong_setting_names_the_fix(tmp_path, table, said):
    with pytest.raises(StartError, match=said) as refusal:
        GatewayConfig.read(settings(tmp_path, table))
    assert "hunter2" not in str(refusal.value)


def test_spans_without_their_extra_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("orcalink.monitoring.settings.find_spec", lambda name: None)
    with pytest.raises(StartError, match="needs the otel extra"):
        GatewayConfig.read(settings(tmp_path, 'otlp_endpoint = "http://otel:4318"'))


def test_the_collectors_key_is_a_secret_that_a_host_neither_needs_nor_passes_on(tmp_path):
    assert (
        "invented-key"
        in GatewayConfig.read(settings(tmp_path, HEADERS, KEY="invented-key")).secrets
    )
    assert "KEY" in HostConfig.read(settings(tmp_path, HEADERS)).hidden_variables


@pytest.mark.slow
async def test_a_standby_says_so_until_it_takes_over(tmp_path, caplog):
    caplog.set_level(logging.INFO, "orcalink.standby")
    url = postgres.cluster().new_database()
    metrics, public, web = (f"127.0.0.1:{free_port()}" for _ in range(3))
    tables = {
        "data_dir": "data",
        "monitoring": {"metrics_listen": metrics},
        "gateway": {"listen": public, "database_url": url},
        "channels": {"web": {"listen": web}},
    }
    plan = GatewayConfig.read(SettingsFile(tmp_path / "orcalink.toml", tables, {}))

    async def run():
        async with running_gateway(plan, monitor):
            await asyncio.Event().wait()

    async with open_monitor(plan.monitoring) as monitor, asyncio.TaskGroup() as tasks:
        async with postgres.holding(url, tmp_path / "active"):
            running = tasks.create_task(run())
            await until("the standby", lambda: "Standing by" in caplog.text)
            page = await scrape(metrics)
            assert page["gateway_active"] == 0 and "requests_waiting" not in page
        await scraped(metrics, {"gateway_active": 1, "requests_waiting": 0})
        running.cancel()


@pytest.mark.slow
def test_what_is_off_is_not_imported():
    code = "import sys, orcalink.cli, orcalink.run_up, orcalink.run_relay; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "orcalink.monitoring.monitor" in loaded
    assert not {"prometheus_client", "opentelemetry.sdk", "gateway.monitoring.spans"} & {*loaded}
