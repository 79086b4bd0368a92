"""The log, as text or as JSON lines, with the secrets of the settings masked."""

import json
import logging
from collections.abc import Collection
from datetime import UTC, datetime

from host_agent.policy.redaction import maskable
from orcalink.monitoring.settings import LogFormat
from storage.migrate import StoreError


class TextLines(logging.Formatter):
    def __init__(self, secrets: Collection[str]) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S")
        # An error may quote one as Python or JSON would, and one may be a part of another.
        forms = {
            form
            for each in maskable(secrets)
            for form in (each, repr(each)[1:-1], json.dumps(each)[1:-1])
        }
        self._secrets = sorted(forms, key=len, reverse=True)

    def format(self, record: logging.LogRecord) -> str:
        return self._masked(super().format(record))

    def _masked(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[secret]")
        return text


class JsonLines(TextLines):
    """A record adds keys of its own with `extra={"fields": {...}}`."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        # Masked first, since escaping would change a secret.
        return json.dumps(
            {key: self._masked(it) if isinstance(it, str) else it for key, it in line.items()}
        )


def _without_traceback(record: logging.LogRecord) -> bool:
    """A store's trouble surfaces wherever it is used, and its own words say all there is to say."""
    error = record.exc_info[1] if record.exc_info else None
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, StoreError):
        record.msg, record.args, record.exc_info = "%s: %s", (record.getMessage(), error), None
    return True


def start_logging(secrets: Collection[str], log_format: LogFormat = "text") -> None:
    """Logs to stderr. Libraries log only warnings: at INFO, some print addresses with tokens."""
    handler = logging.StreamHandler()
    handler.setFormatter((JsonLines if log_format == "json" else TextLines)(secrets))
    handler.addFilter(_without_traceback)
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for package in ("channels", "gateway", "host_agent", "orcalink", "relay", "storage"):
        logging.getLogger(package).setLevel(logging.INFO)
