"""Tells the operator, in the log and a metric, when traffic drifts from a monitor's calibration set."""

import logging
import time
from collections.abc import Iterable, Sequence

from prometheus_client import Gauge

from guards._evaluation.drift import DriftWatch, ScoreSketch
from redteam import Message, Verdict

_WARN_EVERY = 600
_log = logging.getLogger("redteam.serve")


class DriftAlarm:
    def __init__(self, sketch: ScoreSketch, gauge: Gauge, workers: int) -> None:
        self._watch, self._gauge = DriftWatch(sketch, some=workers > 1), gauge
        self._next_warning = 0.0
        gauge.set(0)

    def add(self, messages: Sequence[Message], verdicts: Iterable[Verdict]) -> None:
        # A monitor's own scores are never 0, so that is a request with nothing for it to judge.
        score = max((verdict.score or 0.0 for verdict in verdicts), default=0.0)
        if not (score and self._watch.add(messages, score)):
            return
        finding = self._watch.finding
        self._gauge.set(finding is not None)
        if finding and time.monotonic() >= self._next_warning:
            self._next_warning = time.monotonic() + _WARN_EVERY
            _log.warning(
                "traffic has drifted from the monitor's calibration set: %s. Its false-block bound may not "
                "hold. Unless this is an attack, run `redteam calibrate` on recent traffic.",
                finding,
            )
