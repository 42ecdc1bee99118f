"""What a trained monitor says about itself: its card, and the summary that training prints."""

import html
from pathlib import Path

import jinja2

from guards._evaluation.metrics import describe
from guards._monitors.core.bound import bound, traffic_caveats
from guards._monitors.core.folder import MANIFEST, Manifest
from redteam.plugin import InputError, inert


def card(manifest: Manifest) -> str:
    template = Path(__file__).with_name("card.md.j2").read_text(encoding="utf-8")
    environment = jinja2.Environment(
        finalize=_as_text, trim_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined
    )
    try:
        values = {"bound": bound(manifest), "notes": notes_of(manifest), "figures": _figures(manifest)}
        return inert(
            environment.from_string(template).render(manifest.model_dump(), **values, describe=describe)
        )
    except (KeyError, TypeError, jinja2.UndefinedError) as error:
        raise InputError(f"{MANIFEST} has lost part of its record of training: {error}") from error


def notes_of(manifest: Manifest) -> tuple[str, ...]:
    record = manifest.calibration
    # Older monitors keep this note with training's, and a new calibration outdates it.
    training = [note for note in manifest.training["notes"] if not (record and note.startswith("A bound of"))]
    return (*traffic_caveats(manifest), *training, *(record.notes if record else ()))


def summary(manifest: Manifest, out: Path) -> str:
    return "\n".join(
        [
            f"Wrote a {manifest.design.kind} monitor to {out}, with a threshold of {manifest.threshold:.4f}.",
            bound(manifest),
            *notes_of(manifest),
            "",
            f"Held out: {_figures(manifest)}",
        ]
    )


def _figures(manifest: Manifest) -> str:
    """The held-out figures, then the baselines' on the timing F1, or on AUROC if the data has no timing."""
    key, label = ("auroc", "AUROC") if manifest.measured["f1"] is None else ("f1", "F1 (φ2)")
    rivals = manifest.training["baselines"].items()
    beside = ", ".join(f"{name} {found[key]:.3f}" for name, found in rivals if found[key] is not None)
    return describe(manifest.measured) + (f"\nBaselines' {label}: {beside}" if beside else "")


def _as_text(value: object) -> str:
    """No tag can open in it. Quotes stay, as a card is read in terminals as often as in browsers."""
    return html.escape(str(value), quote=False)
