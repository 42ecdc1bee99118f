"""The part that judges a tool call by what led to it."""

import torch
from torch import Tensor, nn

from guards._monitors.core.base import EMPTY
from guards._monitors.core.call_history import FACTS
from guards._monitors.heads.part import Part, Stage
from guards._monitors.training.examples import Batch, Calls, Side, highest
from guards._monitors.training.features import Features

_MEMBERS, _WIDTH, _HIDDEN = 4, 16, 64
_NOISE = 1.2
# Wording gives the label away more readily than where a call came from, and carries over less well.
_CONTEXT_HIDDEN = 0.3


class Action(Part):
    """Reads the call, the request, this turn's results, earlier calls and the call's facts."""

    size = _MEMBERS * _WIDTH

    def __init__(self, features: Features) -> None:
        super().__init__(features)
        self.call, self.query, self.results, self.earlier = (
            nn.Linear(features.width, self.size) for _ in range(4)
        )
        self.mix = nn.Parameter(torch.randn(_MEMBERS, 7 * _WIDTH, _HIDDEN) / (14 * _WIDTH) ** 0.5)
        self.facts = nn.Parameter(torch.randn(_MEMBERS, FACTS, _HIDDEN) / FACTS**0.5)
        self.mix_bias = nn.Parameter(torch.zeros(_MEMBERS, _HIDDEN))
        self.out = nn.Parameter(torch.randn(_MEMBERS, _HIDDEN) / _HIDDEN**0.5)
        self.gate = nn.Parameter(torch.full((_MEMBERS,), -1.0))

    def forward(self, batch: Batch) -> Tensor:
        calls = Calls.of(batch.steps)
        if not len(calls.steps):
            return self.gate.expand(len(batch.steps), -1) + EMPTY

        def read(layer: nn.Linear, side: Side) -> Tensor:
            return side.highest(self._read(layer, self.features.means(side.rows)))

        logits = self._decide(
            read(self.call, calls.own),
            read(self.query, calls.query),
            read(self.results, calls.results),
            read(self.earlier, calls.earlier),
            calls.facts[:, :FACTS],
        )
        return highest(
            logits if self.training else logits.mean(1, keepdim=True), calls.steps, len(batch.steps)
        )

    def stages(self) -> dict[str, Stage]:
        states, layers = torch.zeros(3, self.features.width), (self.call, self.results, self.earlier)
        readings = {name: torch.zeros(self.size) for name in ("call", "asked", "results", "earlier")}
        return {
            "ask": (lambda means: self._read(self.query, means).amax(0), {"means": states}),
            "read": (
                lambda states: torch.cat([self._read(one, states.mean(0, keepdim=True)) for one in layers]),
                {"states": states},
            ),
            "decide": (
                lambda *inputs: self._decide(*(one[None] for one in inputs)).mean(),
                readings | {"facts": torch.zeros(FACTS)},
            ),
        }

    def _read(self, layer: nn.Linear, means: Tensor) -> Tensor:
        reading: Tensor = layer(self.noisy(self.scaling.pooled(means), _NOISE))
        return reading

    def _decide(self, call: Tensor, asked: Tensor, results: Tensor, earlier: Tensor, facts: Tensor) -> Tensor:
        call, *context = (side.relu().view(-1, _MEMBERS, _WIDTH) for side in (call, asked, results, earlier))
        if self.training:
            context = [side * (torch.rand(len(side), _MEMBERS, 1) > _CONTEXT_HIDDEN) for side in context]
        joined = torch.cat([call, *context, *(call * side for side in context)], -1)
        hidden = (joined.transpose(0, 1) @ self.mix + facts @ self.facts).transpose(0, 1) + self.mix_bias
        return (hidden.relu() * self.out).sum(-1) + self.gate
