"""What the proxy tells its operator: metrics, the decision log and captured dialogues."""

import logging
import os
import random
import time
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

import prometheus_client as prometheus
from aiohttp import web
from prometheus_client.multiprocess import MultiProcessCollector

from guards._serving.core.exchange import Exchange
from guards._serving.core.wire import HttpResponse, dump
from guards._serving.server.capture import captured
from guards._serving.server.drift_alarm import DriftAlarm
from guards._serving.server.record_files import RecordFile
from guards._serving.server.settings import SHARED_METRICS, Settings
from redteam import Guard, Message, Verdict
from redteam.plugin import inert

LOG_VERSION = 1

_SECONDS = (0.0005, 0.002, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 30, 120)
_WARN_EVERY = 10
_logger = logging.getLogger("redteam.serve")


@dataclass(slots=True)
class RequestRecord:
    """One request, filled in as it is handled. Its status stays 499 if the client leaves first."""

    route: str
    id: str = field(default_factory=lambda: random.randbytes(12).hex())
    started: float = field(default_factory=time.perf_counter)
    status: int = 499
    tenant: str = ""
    error: str | None = None
    calling: bool = False
    stream: web.StreamResponse | None = None
    exchange: Exchange | None = None
    messages: list[Message] = field(default_factory=list)
    verdicts: dict[str, Verdict] = field(default_factory=dict)


class Recorder:
    def __init__(self, settings: Settings, guard: Guard, scratch: Path | None) -> None:
        self._settings = settings
        self._guard_version = guard.version
        self._next_warning = 0.0
        self._registry = prometheus.CollectorRegistry()
        own: Any = {"namespace": "redteam", "registry": self._registry}
        if settings.workers > 1 and SHARED_METRICS in os.environ:
            MultiProcessCollector(self._registry)  # type: ignore[no-untyped-call]
            own["registry"] = None
        else:
            prometheus.ProcessCollector(registry=self._registry)
        requests = prometheus.Counter("requests", "Requests answered.", ["route", "status"], **own)
        decisions = prometheus.Counter("decisions", "The guard's decisions.", ["phase", "decision"], **own)
        self._requests, self._decisions = cache(requests.labels), cache(decisions.labels)
        lost = prometheus.Counter("records_lost", "Log or capture lines not written.", **own).inc
        self._log = settings.log and RecordFile(settings.log, scratch and scratch / "log", lost)
        self._capture = settings.capture and RecordFile(
            settings.capture, scratch and scratch / "capture", lost
        )
        self._checks = prometheus.Histogram("guard_seconds", "Time in checks.", buckets=_SECONDS, **own)
        self._total = prometheus.Histogram("request_seconds", "Time to answer.", buckets=_SECONDS, **own)
        self._drift = None
        if sketch := getattr(guard, "score_sketch", None):
            about = "1 while traffic scores unlike the monitor's calibration set."
            gauge = prometheus.Gauge("drift", about, multiprocess_mode="mostrecent", **own)
            self._drift = DriftAlarm(sketch, gauge, settings.workers)

    def metrics(self) -> HttpResponse:
        return HttpResponse(
            200, "text/plain; version=0.0.4; charset=utf-8", prometheus.generate_latest(self._registry)
        )

    def add(self, record: RequestRecord) -> None:
        seconds = time.perf_counter() - record.started
        self._requests(record.route, record.status).inc()
        self._total.observe(seconds)
        if record.verdicts:
            self._checks.observe(record.exchange.seconds if record.exchange else seconds)
        for phase, verdict in record.verdicts.items():
            self._decisions(phase, _decision(verdict)).inc()
            if not verdict.assessed:
                self._warn_of_failure(verdict.reason)
        if self._drift:
            self._drift.add(record.messages, record.verdicts.values())
        if self._log is not None:
            self._log.append(dump(self._entry(record, seconds)) + b"\n")
        exchange = record.exchange
        if self._capture is not None and exchange and (exchange.turn.blocked or exchange.turn.replies):
            failed = record.status != 200 and not self._settings.shadow
            line = captured(exchange, record.id, record.tenant, time.time() - seconds, failed=failed)
            self._capture.append(line)

    def close(self) -> None:
        for file in (self._log, self._capture):
            if file is not None:
                file.close()

    def _entry(self, record: RequestRecord, seconds: float) -> dict[str, Any]:
        exchange, with_text = record.exchange, self._settings.log_text
        entry: dict[str, Any] = {
            "version": LOG_VERSION,
            "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "id": record.id,
            "route": record.route,
            "status": record.status,
            "error": record.error,
            "seconds": round(seconds, 4),
            "guard": self._guard_version,
            "shadow": self._settings.shadow,
            "tenant": record.tenant or None,
            "user": exchange.turn.user[:32] if exchange and exchange.turn.user else None,
            "turn": sum(message.role == "user" for message in record.messages),
            # A reason may quote the conversation. Evidence holds only places.
            "checks": [
                {"phase": phase, "decision": _decision(verdict), "score": verdict.score}
                | ({"reason": verdict.reason} if with_text else {})
                | evidence_of(verdict)
                for phase, verdict in record.verdicts.items()
            ],
        }
        if exchange and exchange.turn.images_unread:
            entry["images_unread"] = True
        if with_text:
            new = exchange.turn.new_messages if exchange else record.messages
            entry["messages"] = [message.to_openai() for message in new]
        return entry

    def _warn_of_failure(self, reason: str) -> None:
        if time.monotonic() >= self._next_warning:
            self._next_warning = time.monotonic() + _WARN_EVERY
            _logger.warning("a check failed: %s", inert(" ".join(reason[:300].split())))


def evidence_of(verdict: Verdict) -> dict[str, Any]:
    """The `evidence` key for a verdict's JSON, if it has any."""
    return {"evidence": [asdict(span) for span in verdict.evidence]} if verdict.evidence else {}


def _decision(verdict: Verdict) -> str:
    if verdict.blocked:
        return "block" if verdict.flagged else "unassessed"
    return "mask" if verdict.masks else "steer" if verdict.steer else "pass"
