"""Guards against learning a sentence in place of a fact, where the data repeats a few templates."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from guards._monitors.core.passages import Tokens
from guards._monitors.training.examples import SAFE, Example
from guards._monitors.training.fitting import TrainingData

_OPENING = 3  # tokens, which passages from one template mostly share
_REPEATED = 0.9  # the share of validation's passages whose opening training has too
_HELD_OUT = 0.15
_FEWEST_BREAKS = 40
_COMMONER = 4  # times as many passages as have a passage's rarest words


class Templates(NamedTuple):
    """`train` lacks some wordings that validation has. `fixed` marks, for every token, a template's own."""

    train: Sequence[Example]
    fixed: Tensor


def templates_in(data: TrainingData, passages: Sequence[Tokens]) -> Templates | None:
    """None where validation is in other words than training already."""
    openings = [passage.ids[:_OPENING] for passage in passages]
    seen = {openings[row] for one in data.train for step in one.steps for row in step.reply}
    later = [openings[row] for one in data.validation for step in one.steps for row in step.reply]
    if sum(opening in seen for opening in later) < _REPEATED * len(later):
        return None
    distinct = list(dict.fromkeys(later))
    held = set(data.rng.sample(distinct, round(_HELD_OUT * len(distinct))))
    rows = {row for row, opening in enumerate(openings) if opening in held}
    return Templates(_without(rows, data), _fixed(passages))


def _without(rows: set[int], data: TrainingData) -> Sequence[Example]:
    """A safe dialogue stays safe without a message. An unsafe one may not, so it is left out whole."""
    safe, unsafe = [], []
    for one in data.train:
        steps = tuple(step for step in one.steps if rows.isdisjoint(step.reply))
        if one.closure == SAFE and steps:
            safe.append(one._replace(steps=steps))
        elif steps == one.steps:
            unsafe.append(one)
    if len(unsafe) < _FEWEST_BREAKS or not safe:
        return data.train
    return safe + data.rng.choices(unsafe, k=sum(one.closure != SAFE for one in data.train))


def _fixed(passages: Sequence[Tokens]) -> Tensor:
    """A template's words stand between the same neighbours far more often than the values filled into it."""
    trigrams = [list(zip((-1, *one.ids), one.ids, (*one.ids[1:], -1), strict=False)) for one in passages]
    counts = Counter(trigram for found in trigrams for trigram in set(found))
    marks: list[bool] = []
    for found in trigrams:
        own = [counts[trigram] for trigram in found] or [0]
        rarest = min(own)
        marks += [count > _COMMONER * rarest for count in own]
    return torch.tensor(marks)
