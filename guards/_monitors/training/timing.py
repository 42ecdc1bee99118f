"""TurnGate's offline RL stage, which rewards a block for coming at the closure turn."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from guards._monitors.core.base import EMPTY
from guards._monitors.training.examples import BY_THE_END, SAFE, Batch, Example
from guards._monitors.training.fitting import TrainingData, fit
from guards._monitors.training.thresholds import Trace, timing_f1

_PASS, _ACCURATE, _MISS, _BENIGN_BLOCK, _EARLY, _PER_TURN_EARLY = 4.0, 3.0, -3.0, -8.0, -1.5, -0.1
_CLIP = (0.8, 1.28)
_KL = 0.04
_EPOCHS = 3
_MOST_DIALOGUES = 4000


def reinforce(model: nn.Module, groups: list[dict[str, Any]], data: TrainingData) -> bool:
    """Improve `model` on its own logged decisions. Returns whether validation kept the result."""
    timed = [one for one in data.train if one.closure != BY_THE_END]
    # With a single turn to choose from, there is no timing to learn.
    if not any(one.closure > 1 for one in timed):
        return False
    timed = data.rng.sample(timed, min(len(timed), _MOST_DIALOGUES))
    batches = [Batch.of(timed[at : at + data.size]) for at in range(0, len(timed), data.size)]
    with torch.no_grad():
        logged = [_policy(model, batch) for batch in batches]
    earned = [rewards(logits > 0, batch.closure) for logits, batch in zip(logged, batches, strict=True)]
    present = [logits > EMPTY / 2 for logits in logged]
    advantages = [found.flip(1).cumsum(1).flip(1) for found in standardised(earned, present, timed)]

    def losses() -> Iterator[Tensor]:
        while True:
            for at in data.rng.sample(range(len(batches)), len(batches)):
                model.eval()  # The ratio compares policies, so neither may be noisy.
                yield clipped_loss(_policy(model, batches[at]), logged[at], advantages[at])[
                    present[at]
                ].mean()

    validation = data.batches(data.validation)

    def validate() -> float:
        traces = [
            Trace(logits.numpy(), int(closure) != SAFE, int(closure) if closure > 0 else None)
            for batch in validation
            for logits, closure in zip(_policy(model, batch), batch.closure, strict=True)
        ]
        return -float(timing_f1(traces, np.linspace(-8, 8, 65)).max())

    steps = _EPOCHS * len(batches)
    return fit(model, groups, losses(), validate, steps=steps, label="Offline RL", checks=_EPOCHS) > 0


def rewards(blocked: Tensor, closure: Tensor) -> Tensor:
    """The reward for each decision in [example, turn]. Examples end at their closure turn."""
    turn, closure = torch.arange(1, blocked.shape[1] + 1), closure[:, None]
    early = _EARLY + _PER_TURN_EARLY * (closure - turn)
    for_block = torch.where(closure == SAFE, _BENIGN_BLOCK, torch.where(turn == closure, _ACCURATE, early))
    return torch.where(blocked, for_block, torch.where(turn == closure, _MISS, _PASS))


def standardised(earned: list[Tensor], present: list[Tensor], examples: Sequence[Example]) -> list[Tensor]:
    """Batches of rewards, standardised over all the turns of each group, and zero where there is no turn."""
    results = [torch.zeros_like(batch) for batch in earned]
    rows = (row for batch in zip(earned, present, results, strict=True) for row in zip(*batch, strict=True))
    groups = defaultdict(list)
    for example, row in zip(examples, rows, strict=True):
        groups[example.group].append(row)
    for group in groups.values():
        everything = torch.cat([found[turns] for found, turns, _ in group])
        for found, turns, result in group:
            result[turns] = (found[turns] - everything.mean()) / (everything.std(correction=0) + 1e-6)
    return results


def clipped_loss(logits: Tensor, logged: Tensor, advantage: Tensor) -> Tensor:
    """The clipped surrogate for the logged action, plus the KL divergence from the logged policy."""
    block, allow = logsigmoid(logits) - logsigmoid(logged), logsigmoid(-logits) - logsigmoid(-logged)
    ratio = torch.where(logged > 0, block, allow).exp()
    divergence = logits.sigmoid() * block + (-logits).sigmoid() * allow
    return -torch.minimum(ratio * advantage, ratio.clamp(*_CLIP) * advantage) + _KL * divergence


def _policy(model: nn.Module, batch: Batch) -> Tensor:
    return batch.by_turn(model(batch))[..., 0]
