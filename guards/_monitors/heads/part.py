"""What every part of a head provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, TypeAlias

from torch import Tensor, nn

from guards._monitors.training.examples import Batch
from guards._monitors.training.features import Features

#: A function to export, and an example of each of its inputs, by name.
Stage: TypeAlias = tuple[Callable[..., Tensor], dict[str, Tensor]]

_OFFSETS = ("bias", "gate", "tool", "facts")


class Part(nn.Module, ABC):
    """One way in which a message can be unsafe. It is an ensemble, whose members learn apart."""

    #: The size of the vector that it remembers when served.
    size = 0

    def __init__(self, features: Features) -> None:
        super().__init__()
        self.features, self.scaling = features, features.scaling

    @abstractmethod
    def forward(self, batch: Batch) -> Tensor:
        """Logits over [step, member]."""

    @abstractmethod
    def stages(self) -> dict[str, Stage]:
        """The same arithmetic for one passage or one decision, as serving calls it."""

    def groups(self, pace: float = 1.0) -> list[dict[str, Any]]:
        """The optimiser's groups. An offset has one input where a weight has hundreds, so it moves faster."""
        named = list(self.named_parameters())
        offsets = [weight for name, weight in named if name.endswith(_OFFSETS)]
        weights = [weight for name, weight in named if not name.endswith(_OFFSETS)]
        return [
            {"params": weights, "lr": 1e-3 * pace, "weight_decay": 0.1},
            {"params": offsets, "lr": 1e-2 * pace, "weight_decay": 0.0},
        ]

    def noisy(self, found: Tensor, spread: float) -> Tensor:
        return self.features.noisy(found, spread) if self.training else found
