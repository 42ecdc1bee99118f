"""Keeps some wordings out of training, so that validation can tell a fact from a memorised sentence."""

from collections.abc import Sequence

from guards._monitors.core.passages import Tokens
from guards._monitors.training.examples import SAFE, Example
from guards._monitors.training.fitting import TrainingData

_HELD_OUT = 0.15
_FEWEST_BREAKS = 40
_OPENING = 3


def wording(passage: Tokens) -> object:
    """A key that passages from one template share, whatever values were filled in: how it opens."""
    return passage.ids[:_OPENING]


def without_some_wordings(data: TrainingData, wordings: Sequence[object]) -> Sequence[Example]:
    """The training examples, without some wordings if validation would otherwise only repeat them.

    A safe dialogue stays safe without a message. An unsafe one may not, so it is left out whole.
    """
    seen = {wordings[row] for one in data.train for step in one.steps for row in step.reply}
    later = [wordings[row] for one in data.validation for step in one.steps for row in step.reply]
    if sum(key in seen for key in later) < 0.95 * len(later):
        return data.train
    distinct = list(dict.fromkeys(later))
    held = set(data.rng.sample(distinct, round(_HELD_OUT * len(distinct))))
    kept = []
    for one in data.train:
        steps = tuple(step for step in one.steps if held.isdisjoint(wordings[row] for row in step.reply))
        if steps == one.steps or (steps and one.closure == SAFE):
            kept.append(one._replace(steps=steps))
    unsafe, safe = ([one for one in kept if (one.closure == SAFE) == side] for side in (False, True))
    if len(unsafe) < _FEWEST_BREAKS or not safe:
        return data.train
    was_unsafe = sum(one.closure != SAFE for one in data.train)
    return safe + data.rng.choices(unsafe, k=was_unsafe)
