"""The attacker's side of `redteam harden`, which finds it through an entry point."""

from collections.abc import Callable
from pathlib import Path

from attacks._training.findings import NoFindingsError
from attacks._training.training import Training
from redteam._runtime.plan import Plan


def retraining(
    plan: Plan, out: Path, *, method: str, model: str, steps: int, findings: Path | None
) -> Callable[[Callable[[str], None]], object]:
    """Checks the options, and returns what trains. `findings` warm-start a model that is no attacker yet."""
    options = {"method": method, "model": model, "steps": steps}
    training = Training(plan, out, **options)
    if findings is None or training.continues:
        return training.run
    try:
        return Training(plan, out, warm_start=[findings], **options).run
    except NoFindingsError:  # As when only attacks across conversations broke the target.
        return training.run
