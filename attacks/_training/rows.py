"""What passes from the rollouts to the loss."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from redteam import Reply


@dataclass(frozen=True, slots=True)
class Sample:
    """One answer of the policy. The target's words are only ever in `prompt`, which is never trained on."""

    prompt: tuple[int, ...]
    tokens: tuple[int, ...]
    text: str = ""
    ended: bool = True  # by its last token, rather than by the limit
    entropy: float = 0.0  # in nats, summed over the tokens
    #: What the frozen layers gave for each token but the last, if that was kept when it was sampled.
    below: Any = field(default=None, compare=False, repr=False)


class Trajectory(NamedTuple):
    """A conversation: its last reply, and the sample behind each turn, or the one behind them all."""

    samples: tuple[Sample, ...]
    last: Reply


class Row(NamedTuple):
    """A sample to learn from. `mask` says which of its tokens count."""

    sample: Sample
    advantage: float
    mask: tuple[bool, ...]
