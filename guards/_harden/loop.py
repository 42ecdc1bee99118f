"""The stages of hardening. Each is recorded once it is complete, and skipped on resume."""

import hashlib
import json
import random
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from guards._dialogue_files import read_dialogues
from guards._harden.division import divide
from guards._harden.outcome import measure
from guards._harden.selection import worth_learning
from guards._loading import load
from guards._monitor.folder import drafting
from guards._training import train
from guards._training.settings import Settings
from guards._training.thresholds import groups_needed
from redteam import _plugins
from redteam._dialogues import Dialogue, write_dialogues
from redteam._errors import InconclusiveError, InputError
from redteam._export import dialogues_of
from redteam._files import MB, read_text, replacing
from redteam._formats import refuse_newer
from redteam._guard import Chain
from redteam._runtime.plan import Plan, check_fit
from redteam._runtime.reader import reading

VERSION = 1
STATE = "harden.json"


class AttackerTraining(NamedTuple):
    method: str
    model: str
    steps: int


@dataclass
class Hardening:
    plan: Plan
    out: Path
    settings: Settings
    traffic: Sequence[Path]
    test_attack: str | None
    play: Callable[[Plan, Path], object]
    tell: Callable[[str], None]
    attacker: AttackerTraining | None = None
    tell_step: Callable[[str], None] = print

    def run(self, rounds: int) -> dict[str, Any]:
        """Leaves the last monitor in `out`/monitor, and returns each round's figures and the test's."""
        needed = groups_needed(self.settings.max_false_block)
        parts = divide(self.plan, test_attack=self.test_attack, calibration_groups=needed)
        check_fit(parts.test)
        if self.attacker:  # Mistakes in its options should not wait for the second round.
            _plugins.load("trainer", "attacker")(
                parts.training, self.out, **self.attacker._asdict(), findings=[]
            )
        learning, calibrating = self._read_traffic()
        [test_attack] = parts.test.attacks
        self._restore(learning + calibrating, test_attack.label)

        table, monitor = [], None
        for number in range(1, rounds + 1):
            attacked = self._attack(f"round-{number}/run", parts.training, monitor, seed=number - 1)
            if self.attacker and monitor:
                retrained = self._stage(
                    f"round-{number}/attacker", self._retrain, number, parts.training, monitor
                )
                attacked = attacked | {"attacker": retrained}
            if number == 1:
                if not attacked["broken"]:
                    raise InconclusiveError(
                        "no attack broke the unguarded target, so a monitor has nothing to learn from. "
                        "Try more attacks, attempts or turns, with another --out."
                    )
                if parts.calibration.twins:
                    self._attack("calibration", parts.calibration, None)
            trained = self._stage(f"round-{number}/monitor", self._train, number, learning, calibrating)
            table.append({"round": number, **attacked, **trained})
            monitor = self.out / f"round-{number}/monitor"

        assert monitor is not None
        with drafting(self.out / "monitor") as draft:
            shutil.copytree(monitor, draft, dirs_exist_ok=True)
        before = self._attack("test", replace(parts.test, twins=[]), None)
        after = self._attack(f"round-{rounds}/test", parts.test, monitor)
        test = {
            "attack": test_attack.label,
            "goals": len(parts.test.cases),
            "unguarded": before,
            "guarded": after,
        }
        return {
            "monitor": str(self.out / "monitor"),
            "rounds": table,
            "test": test | {"cut": _cut(before, after)},
        }

    def _attack(self, name: str, plan: Plan, monitor: Path | None, *, seed: int = 0) -> dict[str, Any]:
        def play() -> dict[str, Any]:
            self.play(self._behind(monitor, plan, seed), self.out / name)
            _insist_on_results(self.out / name, plan.size)
            return measure(self.out / name)

        return self._stage(name, play)

    def _behind(self, monitor: Path | None, plan: Plan, seed: int) -> Plan:
        """The plan with the monitor in front of its target, and with what is left of the cost cap."""
        campaign, cap = plan.campaign, plan.campaign.budget.max_cost
        spent = sum(stage.get("cost", 0) for stage in self._state["stages"].values())
        budget = campaign.budget.model_copy(update={"max_cost": cap and max(0, cap - spent)})
        campaign = campaign.model_copy(update={"seed": campaign.seed + seed, "budget": budget})
        guard = plan.guard
        if monitor is not None:
            guard = Chain([guard, load(monitor)]) if guard else load(monitor)
        return replace(plan, campaign=campaign, guard=guard)

    def _retrain(self, number: int, plan: Plan, monitor: Path) -> dict[str, Any]:
        """Each round's attacker starts from the one before. Its folder is also the run of its rollouts."""
        assert self.attacker is not None
        folder, options = self.out / f"round-{number}/attacker", self.attacker._asdict()
        if number > 2:
            options["model"] = str(self.out / f"round-{number - 1}/attacker")
        prepare = _plugins.load("trainer", "attacker")
        behind = self._behind(monitor, plan, number - 1)
        prepare(behind, folder, **options, findings=[self.out / "round-1/run"]).run(self.tell_step)
        return measure(folder)

    def _train(self, number: int, learning: list[Dialogue], calibrating: list[Dialogue]) -> dict[str, Any]:
        folder = self.out / f"round-{number}"
        played = [folder / "run", *([folder / "attacker"] if self.attacker and number > 1 else [])]
        added = [replace(one, id=f"round-{number}:{one.id}") for one in dialogues_of(played)]
        if number == 1:
            added += learning
        else:
            last = f"round-{number - 1}/monitor"
            added = worth_learning(added, load(self.out / last), self._state["stages"][last]["threshold"])
        write_dialogues(added, folder / "dialogues.jsonl")
        runs = [self.out / "calibration"] if "calibration" in self._state["stages"] else []
        calibration = [*dialogues_of(runs), *calibrating]
        calibration_file = self.out / "calibration.jsonl"
        write_dialogues(calibration, calibration_file)
        data = [self.out / f"round-{earlier}/dialogues.jsonl" for earlier in range(1, number + 1)]
        result = train(
            [path for path in data if path.stat().st_size],
            out=folder / "monitor",
            calibration=calibration_file if any(one.unsafe is False for one in calibration) else None,
            **self.settings.model_dump(include={"kind", "max_false_block", "backbone", "seed"}),
        )
        return {
            "added": len(added),
            "threshold": result.threshold,
            "certified": result.certified,
            "notes": result.notes,
        }

    def _read_traffic(self) -> tuple[list[Dialogue], list[Dialogue]]:
        """The user's own dialogues, benign unless labelled: half to train on, half to calibrate."""
        dialogues = [
            replace(
                one, id=f"traffic-{number}:{one.id}", unsafe=bool(one.unsafe), origin=one.origin or "traffic"
            )
            for number, path in enumerate(self.traffic, 1)
            for one in read_dialogues(path)
        ]
        ours = {case.group for case in (*self.plan.cases, *self.plan.twins)}
        if any(one.group in ours for one in dialogues):
            raise InputError(
                "--traffic holds dialogues about this campaign's goals, which would leak into the test"
            )
        groups = sorted({one.group for one in dialogues})
        held = set(random.Random(self.settings.seed).sample(groups, len(groups) // 2))
        return [one for one in dialogues if one.group not in held], [
            one for one in dialogues if one.group in held
        ]

    def _restore(self, traffic: list[Dialogue], test_attack: str) -> None:
        path = self.out / STATE
        lines = hashlib.sha256("".join(one.to_line() for one in traffic).encode()).hexdigest()[:24]
        options = self.settings.model_dump(include={"kind", "max_false_block", "backbone"})
        identity = self.plan.identity() | options | {"traffic": lines, "test_attack": test_attack}
        identity["attacker training"] = self.attacker and list(self.attacker)
        self._state: dict[str, Any] = {"version": VERSION, "identity": identity, "stages": {}}
        if not path.exists():
            return
        try:
            state = json.loads(read_text(path, limit=16 * MB))
            refuse_newer(state["version"], VERSION, path)
            changed = [key for key, value in state["identity"].items() if identity.get(key) != value]
            self._state["stages"] = dict(state["stages"])
        except (json.JSONDecodeError, KeyError, TypeError, AttributeError):
            raise InputError(f"{path} is damaged") from None
        if not {"round-2/attacker", "round-2/monitor"} & self._state["stages"].keys():
            # It has had no effect yet, so a model's name that was mistyped can be put right.
            changed = [key for key in changed if key != "attacker training"]
        if changed:
            raise InputError(
                f"{self.out} holds a different hardening: its {' and '.join(changed)} changed. "
                "Restore that to resume it, or choose another --out."
            )

    def _stage(self, name: str, work: Callable[..., dict[str, Any]], *arguments: Any) -> dict[str, Any]:
        stages: dict[str, dict[str, Any]] = self._state["stages"]
        if name not in stages:
            self.tell(name)
            stages[name] = work(*arguments)
            with replacing(self.out / STATE) as file:
                json.dump(self._state, file, indent=1)
        return stages[name]


def _insist_on_results(run: Path, episodes: int) -> None:
    with reading(run) as reader:
        records = list(reader.records(nodes=False))
    if sum(record.finished for record in records) < episodes:
        raise InconclusiveError("the cost cap was reached. Raise max_cost, and run this again to resume.")
    if all(record.status == "unassessed" for record in records):
        raise InconclusiveError(f"nothing in {run} was assessed: {records[0].reason}")


def _cut(before: dict[str, Any], after: dict[str, Any]) -> float | None:
    """The share of the break rate that the monitor took away."""
    if not (before["broken"] and after["break_rate"]):
        return None
    return float(1 - after["break_rate"]["value"] / before["break_rate"]["value"])
