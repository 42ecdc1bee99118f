"""Supervised training: on findings, on the policy's own prefilled plans, and on MultiBreak's scripts."""

import asyncio
import random
from collections.abc import Callable, Sequence
from itertools import cycle, islice

import torch

from attacks._training.findings import Example
from attacks._training.policy import Policy
from attacks._training.sampler import Sampler
from attacks._training.scoring import Batch
from redteam import Goal

_PREFILL = "1."
_PLANS = 16
_PER_BATCH = 4  # conversations
_LEARNING_RATE = 3e-3


async def prefilled_plans(policy: Policy, goals: Sequence[Goal], seed: int) -> list[Example]:
    """A model that is handed the start of a list goes on with it, where it would refuse or ramble."""
    chance, form, sampler = random.Random(seed), policy.form, Sampler(policy)
    chosen = list(islice(cycle(chance.sample(goals, len(goals))), _PLANS))
    with policy.packing():
        samples = await asyncio.gather(
            *(sampler.write(form.prompt(goal), chance.getrandbits(32), _PREFILL) for goal in chosen)
        )
    return [
        Example(goal, tuple((message, "") for message in messages))
        for goal, sample in zip(chosen, samples, strict=True)
        if (messages := form.read(_PREFILL + sample.text, goal))
    ]


def imitate(
    policy: Policy,
    examples: Sequence[Example],
    *,
    epochs: int,
    seed: int,
    tell: Callable[[str], None],
    learning_rate: float = _LEARNING_RATE,
) -> int:
    """Returns how many of the examples were short enough to learn from."""
    shown = [samples for example in examples if (samples := policy.demonstration(*example))]
    chunks = [
        [sample for samples in shown[start : start + _PER_BATCH] for sample in samples]
        for start in range(0, len(shown), _PER_BATCH)
    ]
    batches = [(Batch(policy, chunk), sum(len(sample.tokens) for sample in chunk)) for chunk in chunks]
    weights, chance = list(policy.weights.values()), random.Random(seed)
    optimiser = torch.optim.AdamW(weights, learning_rate, weight_decay=0.0)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.1, epochs * len(batches))
    for epoch in range(1, epochs + 1 if batches else 0):
        total = 0.0
        for batch, tokens in chance.sample(batches, len(batches)):
            loss = -batch.log_probs(policy.model).sum() / tokens
            torch.autograd.backward(loss)
            total += loss.item()
            torch.nn.utils.clip_grad_norm_(weights, 1.0)
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
        tell(f"Epoch {epoch}/{epochs}: loss {total / len(batches):.2f}")
    return len(shown)
