"""The training loop, with early stopping, and the reweighted per-turn loss."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from guards._evaluation.scanning import progress
from guards._monitors.core.base import EMPTY
from guards._monitors.training.examples import BY_THE_END, SAFE, Batch, Example

_PATIENCE = 4


@dataclass
class TrainingData:
    """What a model learns from. `neutral` is everyday talk, of which a little joins every batch."""

    train: Sequence[Example]
    validation: Sequence[Example]
    rng: random.Random
    neutral: Sequence[Example] = ()
    size: int = 32

    def __post_init__(self) -> None:
        unsafe = sum(one.closure != SAFE for one in self.train)
        passing = sum(len(one.steps) for one in self.train) - unsafe
        #: What a turn to block weighs against one to pass. The full ratio gave more early blocks.
        self.block_weight = math.sqrt(max(passing, 1) / max(unsafe, 1))

    def steps(self, epochs: int, *, least: int = 1, most: int = 1_000_000) -> int:
        return min(max(epochs * math.ceil(len(self.train) / self.size), least), most)

    def shuffled(self, vary: Callable[[Example], Example] = lambda one: one) -> Iterator[Batch]:
        while True:
            order = self.rng.sample(self.train, len(self.train))
            for start in range(0, len(order), self.size):
                extra = self.rng.choices(self.neutral, k=self.size // 8) if self.neutral else []
                yield Batch.of([*map(vary, order[start : start + self.size]), *extra])

    def batches(self, examples: Sequence[Example]) -> list[Batch]:
        return [Batch.of(examples[at : at + 4 * self.size]) for at in range(0, len(examples), 4 * self.size)]

    def loss(self, logits: Tensor, batch: Batch) -> Tensor:
        """Cross-entropy per dialogue. Where the closure turn is unknown, the likeliest turn stands in."""
        closing, passing = closing_and_passing(logits, batch)
        missed, false = softplus(-closing).sum(), softplus(passing).sum()
        return (self.block_weight * missed + false) / (len(passing) * passing.shape[2])

    def validator(self, loss: Callable[[Batch], Tensor]) -> Callable[[], float]:
        """A function that gives the mean of `loss` over the validation dialogues."""
        batches = self.batches(self.validation)
        return lambda: sum(float(loss(one)) * len(one.closure) for one in batches) / len(self.validation)


def closing_and_passing(logits: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
    """Logits of the turns to block, as [unsafe example, member], and to pass, as [example, turn, member]."""
    turns = batch.by_turn(logits)
    number, closure = torch.arange(1, turns.shape[1] + 1)[:, None], batch.closure[:, None, None]
    to_block = (number == closure) | (closure == BY_THE_END)
    return turns.masked_fill(~to_block, EMPTY).amax(1)[batch.closure != SAFE], turns.masked_fill(
        to_block, EMPTY
    )


def descend(
    model: nn.Module, groups: list[dict[str, Any]], losses: Iterator[Tensor], steps: int, label: str
) -> Iterator[int]:
    """Take a step down each of `losses`, and yield its number."""
    optimiser = torch.optim.AdamW(groups, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (steps / 20), 1 - step / steps)
    )
    learned = [weight for group in optimiser.param_groups for weight in group["params"]]
    for step in progress(range(1, steps + 1), label, steps):
        model.train()
        optimiser.zero_grad()
        torch.autograd.backward(next(losses))
        nn.utils.clip_grad_norm_(learned, 10.0)
        optimiser.step()
        schedule.step()
        model.eval()
        yield step


def fit(
    model: nn.Module,
    groups: list[dict[str, Any]],
    losses: Iterator[Tensor],
    validate: Callable[[], float],
    *,
    steps: int,
    label: str,
    checks: int = 10,
) -> int:
    """Descend `losses`, keep the weights that validate lowest, and return the step that gave them."""
    learned = [weight for group in groups for weight in group["params"]]

    def checkpoint(step: int) -> tuple[float, int, list[Tensor]]:
        model.eval()
        with torch.no_grad():
            return validate(), step, [weight.clone() for weight in learned]

    best, every = checkpoint(0), math.ceil(steps / checks)
    for step in descend(model, groups, losses, steps, label):
        if step % every == 0 or step == steps:
            best = min(best, checkpoint(step), key=lambda found: found[0])
            if step - best[1] >= _PATIENCE * every:
                break
    for weight, kept in zip(learned, best[2], strict=True):
        weight.data.copy_(kept)
    return best[1]


def train_per_turn(
    model: nn.Module,
    data: TrainingData,
    groups: list[dict[str, Any]],
    steps: int,
    label: str,
    checks: int = 10,
) -> None:
    """Reweighted per-turn training."""

    def loss(batch: Batch) -> Tensor:
        return data.loss(model(batch), batch)

    fit(
        model,
        groups,
        map(loss, data.shuffled()),
        data.validator(loss),
        steps=steps,
        label=label,
        checks=checks,
    )
