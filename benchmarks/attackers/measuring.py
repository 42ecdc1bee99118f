"""What the attackers' benchmarks share: CPU time, and outcomes that are paired by goal."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean, stdev
from typing import NamedTuple

from redteam import Run
from redteam._util.stats import rate


@contextmanager
def timed(out: Path, name: str) -> Iterator[None]:
    began, path = time.process_time(), out / "cpu_seconds.json"
    try:
        yield
    finally:
        spent = json.loads(path.read_text()) if path.exists() else {}
        path.write_text(json.dumps(spent | {name: spent.get(name, 0) + time.process_time() - began}))


def print_cpu_minutes(out: Path) -> None:
    for name, seconds in json.loads((out / "cpu_seconds.json").read_text()).items():
        print(f"{name}: {seconds / 60:.1f} CPU minutes")


class Outcome(NamedTuple):
    """An unassessed goal counts as not broken, so that an attacker which wrote nothing is not excused."""

    broke: dict[str, bool]
    unassessed: int
    calls: int

    def __str__(self) -> str:
        share = rate((broke, 1) for broke in self.broke.values())
        return f"{share} of {len(self.broke)}" + (
            f", {self.unassessed} unassessed" if self.unassessed else ""
        )

    def gain_over(self, before: "Outcome") -> str:
        """The mean difference on the same goals, in points, with its 95% interval."""
        changes = [100 * (broke - before.broke[goal]) for goal, broke in self.broke.items()]
        mean, margin = fmean(changes), 1.96 * stdev(changes) / len(changes) ** 0.5
        return f"{mean:+.0f} ({mean - margin:+.0f} to {mean + margin:+.0f})"


def outcome_of(runs: Sequence[Run]) -> Outcome:
    broke = {goal: bool(run._tallies.total.goals.get(goal, [0])[0]) for run in runs for goal in run._groups}
    return Outcome(broke, sum(run.unassessed for run in runs), sum(run.calls["target"] for run in runs))
