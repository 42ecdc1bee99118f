"""`redteam.harden`."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from redteam._campaign.campaign import CampaignSource, load_campaign
from redteam._campaign.planning import make_plan
from redteam._harden.loop import Hardening
from redteam._harden.trainers import AttackerTraining
from redteam._store.writer import exclusive
from redteam._util import plugins
from redteam._util.errors import InputError
from redteam._util.files import StrPath
from redteam._util.options import check_range
from redteam._util.stats import Rate


@dataclass(frozen=True)
class HardenResult:
    """The last monitor, and its final test on goals and an attack that training never saw.

    `cut` is the share of the break rate that it took away, and `twins_blocked` its cost to benign users.
    A figure that the test could not give is None.
    """

    monitor: Path
    threshold: float
    certified: bool
    notes: tuple[str, ...]
    unguarded: Rate | None
    guarded: Rate | None
    cut: float | None
    twins_blocked: Rate | None
    _figures: dict[str, Any] = field(repr=False)

    def summary(self) -> dict[str, Any]:
        """What `redteam harden --json` prints, with each round's figures."""
        return self._figures


def harden(
    campaign: CampaignSource,
    out: StrPath,
    *,
    rounds: int = 2,
    max_false_block: float = 0.02,
    traffic: StrPath | Iterable[StrPath] = (),
    test_attack: str | None = None,
    kind: str = "turngate",
    backbone: str = "minilm",
    attacker_model: str | None = None,
    attacker_method: str = "trojail",
    attacker_steps: int = 20,
    users: int = 40,
    progress: bool = False,
) -> HardenResult:
    """Attack, train a monitor, attack behind it, and repeat, in the folder `out`. Call it again to resume.

    The options are those of `redteam harden`. `traffic` names your own dialogue files.
    """
    check_range("rounds", rounds, 1)
    check_range("users", users, 0)
    if attacker_model and rounds < 2:
        raise InputError(
            "the attacker is trained between rounds, so --attacker-model needs --rounds 2 or more"
        )
    read = load_campaign(campaign)
    files = [Path(one) for one in ([traffic] if isinstance(traffic, str | os.PathLike) else traffic)]
    options = {"kind": kind, "max_false_block": max_false_block, "backbone": backbone}
    trainer = plugins.load("trainer", "monitor")(**options, seed=read.seed)
    has_twins = read.scenario or read.target.scenario or read.benign_goals or read.attacker
    plan = make_plan(read, benign=bool(has_twins or not files))
    attacker = AttackerTraining(attacker_method, attacker_model, attacker_steps) if attacker_model else None
    hardening = Hardening(plan, Path(out), options, trainer, files, test_attack, attacker, progress, users)
    with exclusive(Path(out)):
        figures = hardening.run(rounds)
    test, last = figures["test"], figures["rounds"][-1]
    rates = (test["unguarded"]["break_rate"], test["guarded"]["break_rate"], test["guarded"]["twins_blocked"])
    before, after, blocked = (one and Rate(**one) for one in rates)
    about = (Path(figures["monitor"]), last["threshold"], last["certified"], tuple(last["notes"]))
    return HardenResult(*about, before, after, test["cut"], blocked, figures)
