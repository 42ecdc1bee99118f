"""What hardening needs of the trainers. They are plugins, in the entry point group `redteam.trainers`."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Protocol, cast

from redteam._campaign.plan import Plan
from redteam._util import plugins


class TrainedMonitor(Protocol):
    threshold: float
    certified: bool
    bound: str
    notes: tuple[str, ...]


class MonitorTrainer(Protocol):
    """Made from `kind`, `max_false_block`, `backbone` and `seed`, which it checks."""

    #: How many benign groups it takes to certify the false-block bound.
    groups_needed: int

    def train(self, data: list[Path], out: Path, calibration: Path | None) -> TrainedMonitor: ...

    def copy(self, monitor: Path, out: Path) -> None:
        """Replace the monitor in `out`, whole or not at all."""


class AttackerTraining(NamedTuple):
    method: str
    model: str
    steps: int

    def prepare(self, plan: Plan, out: Path, findings: list[Path]) -> Callable[[], object]:
        """Check the options, and return what trains against the plan's goals behind its guard."""
        target = plan.campaign.target.model_copy(update={"guard": plan.guard})
        campaign = plan.campaign.model_copy(update={"target": target})
        campaign._groups = frozenset(case.group for case in plan.cases)
        training = plugins.load("trainer", "attacker")(campaign, out, **self._asdict(), findings=findings)
        return cast(Callable[[], object], training.run)
