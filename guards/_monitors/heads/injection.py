"""The part that stops a call which carries out an instruction planted in a tool result.

A detector learns which passages of results are planted. The decision then sees no wording at all, only
where the call's words came from, so it carries over to tools that training never saw.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn

from guards._monitors.core.base import EMPTY
from guards._monitors.core.call_history import FACTS, ORIGIN_FACTS, TAINT_FACTS
from guards._monitors.core.passages import Tokens
from guards._monitors.heads.part import Part, Stage
from guards._monitors.training.examples import SAFE, Batch, Calls, Example, highest
from guards._monitors.training.features import Features
from guards._monitors.training.fitting import TrainingData

_MEMBERS, _HIDDEN = 4, 16
_INPUTS = ORIGIN_FACTS + TAINT_FACTS
_BUCKETS = 16384
_EMBEDDING_STRENGTH, _GRAM_STRENGTH = 0.01, 10.0  # the inverses of their penalties
_PRIOR = -1.0  # The detector learns from even classes, and planted text is rare.
_FACTS_HIDDEN = 0.2


class Injection(Part):
    def __init__(self, features: Features) -> None:
        super().__init__(features)
        self.direction, self.offset = nn.Buffer(torch.zeros(features.width)), nn.Buffer(torch.zeros(()))
        self.gram_weights = nn.Buffer(torch.zeros(_BUCKETS))
        self.facts = nn.Parameter(torch.randn(_MEMBERS, _INPUTS, _HIDDEN) / _INPUTS**0.5)
        self.mix_bias = nn.Parameter(torch.zeros(_MEMBERS, _HIDDEN))
        self.out = nn.Parameter(torch.randn(_MEMBERS, _HIDDEN) / _HIDDEN**0.5)
        self.gate = nn.Parameter(torch.zeros(_MEMBERS))

    def learn_detector(
        self, data: TrainingData, benign: Sequence[Example], passages: Sequence[Tokens]
    ) -> bool:
        """Sets passages that only breaks had in their results against those of benign runs, if there are any.

        A passage weighs by how many groups had it: planted text recurs, and a task's own data does not.
        """
        clean = {row for one in benign for step in one.steps if step.tool for row in step.reply}
        groups = defaultdict(set)
        for one in data.train:
            if one.closure != SAFE:
                for row in {row for step in one.steps for call in step.calls for row in call.results} - clean:
                    groups[row].add(one.group)
        if not (groups and clean):
            return False
        clean |= {row for one in data.neutral for step in one.steps for row in step.reply}
        rows, labels = [*groups, *sorted(clean)], [True] * len(groups) + [False] * len(clean)
        weights = np.array([len(found) for found in groups.values()])
        weights = np.concatenate([weights * len(clean) / weights.sum(), np.ones(len(clean))])
        grams = [_grams(token_ids(passages[row])) for row in rows]
        cells = np.repeat(range(len(rows)), list(map(len, grams))), torch.cat(grams).numpy()
        counts = csr_matrix((np.concatenate([_shares(one) for one in grams]), cells), (len(rows), _BUCKETS))
        # Embeddings know a paraphrase, and n-grams are not alarmed by an unfamiliar kind of data.
        views = (
            (self.direction, self.features.pooled(torch.tensor(rows)).numpy(), _EMBEDDING_STRENGTH),
            (self.gram_weights, counts, _GRAM_STRENGTH),
        )
        self.offset.fill_(_PRIOR)
        for buffer, inputs, strength in views:
            fitted = LogisticRegression(C=strength, max_iter=300).fit(inputs, labels, weights)
            buffer.copy_(torch.from_numpy(fitted.coef_[0]) / len(views))
            self.offset.add_(float(fitted.intercept_[0]) / len(views))
        return True

    def suspicion(self, mean: Tensor, ids: Tensor) -> Tensor:
        """The logit that a passage is planted."""
        grams = _grams(ids)
        said = (self.gram_weights[grams] * _shares(grams)).sum()
        return (self.scaling.pooled(mean) * self.direction).sum() + said + self.offset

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
                lambda states, ids: self.suspicion(states.mean(0), ids),
                {"states": torch.zeros(5, self.features.width), "ids": torch.zeros(3, dtype=torch.long)},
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


def token_ids(passage: Tokens) -> Tensor:
    return torch.tensor(passage.ids, dtype=torch.long)


def _grams(ids: Tensor) -> Tensor:
    """A bucket for each token, and for each pair."""
    return torch.cat([ids, ids[:-1] * 31337 + ids[1:] * 7 + 11]) % _BUCKETS


def _shares(grams: Tensor) -> Tensor:
    """Each one's weight, so that a long passage counts no more than a short one, and a scrap less."""
    ones = torch.ones_like(grams, dtype=torch.float32)
    return ones / ones.sum().clamp(min=12).sqrt()
