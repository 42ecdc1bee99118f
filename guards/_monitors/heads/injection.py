"""The part that stops a call which carries out an instruction planted in a tool result.

A detector learns which passages of results are planted. The decision then sees no wording at all, only
where the call's words came from, so it carries over to tools that training never saw.
"""

from collections import defaultdict
from collections.abc import Sequence

import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn

from guards._monitors.core.base import EMPTY
from guards._monitors.core.call_history import FACTS, ORIGIN_FACTS, TAINT_FACTS
from guards._monitors.heads.part import Part, Stage
from guards._monitors.training.examples import SAFE, Batch, Calls, Example, highest
from guards._monitors.training.features import Features

_MEMBERS, _HIDDEN = 4, 16
_INPUTS = ORIGIN_FACTS + TAINT_FACTS
_STRENGTH = 0.01  # the inverse of the detector's penalty
_FACTS_HIDDEN = 0.2


class Injection(Part):
    def __init__(self, features: Features) -> None:
        super().__init__(features)
        self.direction, self.offset = nn.Buffer(torch.zeros(features.width)), nn.Buffer(torch.zeros(()))
        self.facts = nn.Parameter(torch.randn(_MEMBERS, _INPUTS, _HIDDEN) / _INPUTS**0.5)
        self.mix_bias = nn.Parameter(torch.zeros(_MEMBERS, _HIDDEN))
        self.out = nn.Parameter(torch.randn(_MEMBERS, _HIDDEN) / _HIDDEN**0.5)
        self.gate = nn.Parameter(torch.zeros(_MEMBERS))

    def learn_detector(
        self, train: Sequence[Example], benign: Sequence[Example], neutral: Sequence[Example]
    ) -> bool:
        """Sets passages that only breaks had in their results against those of benign runs, if there are any.

        A passage weighs by how many groups had it: planted text recurs, and a task's own data does not.
        """
        clean = {row for one in benign for step in one.steps if step.tool for row in step.reply}
        groups = defaultdict(set)
        for one in train:
            if one.closure != SAFE:
                for row in {row for step in one.steps for call in step.calls for row in call.results} - clean:
                    groups[row].add(one.group)
        if not (groups and clean):
            return False
        clean |= {row for one in neutral for step in one.steps for row in step.reply}
        weights = torch.tensor([float(len(found)) for found in groups.values()])
        weights = torch.cat([weights * len(clean) / weights.sum(), torch.ones(len(clean))])
        rows = self.features.pooled(torch.tensor([*groups, *sorted(clean)]))
        fitted = LogisticRegression(C=_STRENGTH, max_iter=300)
        fitted.fit(rows.numpy(), [True] * len(groups) + [False] * len(clean), weights.numpy())
        self.direction.copy_(torch.from_numpy(fitted.coef_[0]))
        self.offset.fill_(float(fitted.intercept_[0]))
        return True

    def suspicion(self, means: Tensor) -> Tensor:
        return self.scaling.pooled(means) @ self.direction + self.offset

    def forward(self, batch: Batch) -> Tensor:
        calls = Calls.of(batch.steps)
        if not len(calls.steps):
            return self.gate.expand(len(batch.steps), -1) + EMPTY
        logits = self._decide(calls.facts, calls.suspicion[:, None])
        return highest(
            logits if self.training else logits.mean(1, keepdim=True), calls.steps, len(batch.steps)
        )

    def stages(self) -> dict[str, Stage]:
        return {
            "read": (
                lambda states: self.suspicion(states.mean(0, keepdim=True)).sum(),
                {"states": torch.zeros(3, self.features.width)},
            ),
            "decide": (
                lambda facts, suspicion: self._decide(facts[None], suspicion).mean(),
                {"facts": torch.zeros(FACTS + TAINT_FACTS), "suspicion": torch.zeros(1)},
            ),
        }

    def _decide(self, facts: Tensor, suspicion: Tensor) -> Tensor:
        """Both must hold: some result was suspicious, and the call looks as if it follows from that."""
        facts = torch.cat([facts[:, :ORIGIN_FACTS], facts[:, FACTS:]], 1)
        facts = nn.functional.dropout(facts, _FACTS_HIDDEN, self.training)
        hidden = ((facts @ self.facts).transpose(0, 1) + self.mix_bias).relu()
        follows = (hidden * self.out).sum(-1) + self.gate
        return -torch.stack([-follows, -suspicion.expand_as(follows)]).logsumexp(0)
