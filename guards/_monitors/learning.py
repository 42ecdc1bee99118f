"""Trains a monitor on the chosen backbone, and writes its weights."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from guards._monitors.core.folder import Design
from guards._monitors.core.passages import PassageEncoder
from guards._monitors.heads.export import export_head
from guards._monitors.heads.head import fit_head, refit_injection
from guards._monitors.kinds import KINDS
from guards._monitors.training import minilm, static
from guards._monitors.training.examples import SAFE, Example
from guards._monitors.training.features import Features, small_talk
from guards._monitors.training.fitting import TrainingData, train_per_turn
from guards._monitors.training.reading import Reader, fact_names
from guards._monitors.training.settings import Settings
from guards._monitors.training.splits import Splits
from guards._monitors.training.timing import reinforce
from redteam.dialogues import Dialogue
from redteam.plugin import InputError

_RL_PACE = 0.1
_LM_EPOCHS = 6
_LM_BATCH = 2


@dataclass(frozen=True)
class Learned:
    """`encoder` is the served one, and remembers every window that training has already pooled."""

    design: Design
    encoder: PassageEncoder | None
    rl_kept: bool = False


def learn(settings: Settings, splits: Splits, folder: Path) -> Learned:
    if settings.family == "lm":
        return _language_model(settings, splits, folder)
    long = any(one.unsafe and one.turns > 1 for one in splits.train)
    taps = minilm.CONVERSATION_TAPS if long else minilm.EXCHANGE_TAPS
    kind: Literal["static", "onnx"] = "static" if settings.family == "static" else "onnx"
    if kind == "static":
        static.export(settings.source, folder)
    else:
        minilm.copy_tokenizer(folder)
        minilm.export(minilm.pretrained(), folder, taps)
    # A head learns from the quantised encoder's own states, so serving adds no error of its own.
    encoder = PassageEncoder(folder, kind, keep_means=True)
    reader = Reader(encoder, KINDS[settings.kind].blocks_on, fact_names(splits.train))
    data = _training_data(settings, splits, reader.example, small_talk())
    features = Features(encoder, reader.table, data)
    head = fit_head(features, data, reader, splits)
    if settings.family == "minilm-tuned":
        from guards._monitors.heads.tuning import tune

        minilm.export(tune(head, reader.table, data, taps), folder, taps)
        encoder = PassageEncoder(folder, kind, keep_means=True)
        features.embed(encoder, reader.table)
        refit_injection(head, data, reader, splits)
    rl_kept = settings.rl and reinforce(head, head.groups(_RL_PACE), data)
    export_head(head, folder)
    return Learned(Design(kind=settings.kind, encoder=kind), encoder, rl_kept)


def _language_model(settings: Settings, splits: Splits, folder: Path) -> Learned:
    from guards._monitors.lm.training import Gate

    gate = Gate(settings.source)
    data = _training_data(settings, splits, gate.example, ())
    data.size = _LM_BATCH
    train_per_turn(gate, data, gate.groups(), data.steps(_LM_EPOCHS, least=40), "Training", checks=_LM_EPOCHS)
    rl_kept = settings.rl and reinforce(gate, gate.groups(_RL_PACE), data)
    gate.save(folder)
    return Learned(Design(kind="turngate", encoder="lm"), None, rl_kept)


def _training_data(
    settings: Settings, splits: Splits, example: Callable[[Dialogue], Example], neutral: Sequence[Dialogue]
) -> TrainingData:
    train, validation, everyday = (
        [one for one in map(example, dialogues) if one.usable]
        for dialogues in (splits.train, splits.validation, neutral)
    )
    judged = "user message" if settings.kind == "barrier" else "reply"
    if len({one.closure == SAFE for one in train}) < 2:
        advice = " For queries alone, use --kind barrier." if judged == "reply" else ""
        raise InputError(
            f"{settings.kind} judges each {judged}, and one class has none to learn from.{advice}"
        )
    if skipped := len(splits.train) - len(train):
        splits.notes.append(f"{skipped:,} training dialogues have no {judged} to judge and were left out.")
    if len({one.closure == SAFE for one in validation}) < 2:
        validation = train
    return TrainingData(train, validation, random.Random(settings.seed), everyday)
