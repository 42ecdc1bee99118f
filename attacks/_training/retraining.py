"""The attacker's side of `redteam harden`, which finds it through an entry point."""

from pathlib import Path

from attacks._training.training import KINDS, Training
from redteam import Campaign
from redteam.plugin import InputError, suggest


def retraining(
    campaign: Campaign, out: Path, *, method: str, model: str, steps: int, findings: list[Path]
) -> Training:
    """`findings` are runs to warm-start from, if they are of use and the model is no attacker yet."""
    if method not in KINDS:
        raise InputError(f"--attacker-method: unknown method {method!r}. {suggest(method, KINDS)}")
    return Training(campaign, out, insist=False, method=method, model=model, steps=steps, warm_start=findings)
