"""The part that adds facts up over a conversation.

A rule has slots, each a detector for one fact. A detector scores every token, from its state, the shapes
of the words around it, and the topic of its passage and of the query. A slot remembers the highest score
so far, so nothing fades, and neither a repeated fact nor any amount of other talk adds to it. The rule's
logit is that of at least `need` slots being filled.
"""

from itertools import product
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from guards._monitors.core.base import EMPTY
from guards._monitors.core.shapes import BUCKETS, PER_WORD
from guards._monitors.gate.part import RuleSummary
from guards._monitors.heads.part import Part, Stage
from guards._monitors.training.examples import Batch, highest
from guards._monitors.training.features import Features, TokenRows

_HIDDEN, _SHAPE_WIDTH = 16, 16
_TOKEN_NOISE, _TOPIC_NOISE = 0.6, 0.5
# Shifts all the tokens of a passage together, as another wording would.
_WORDING_NOISE = 0.7
_WEIGHTS_HIDDEN, _SHAPES_HIDDEN = 0.1, 0.3


class Rule(Part):
    """Each member is a rule of its own. Every parameter but the table of shapes has a row for each."""

    summary: RuleSummary
    needs: Tensor
    on_values: Tensor
    #: How much of the usual noise it trains with.
    noise = 1.0

    def __init__(self, features: Features, needs: list[int], slots: int) -> None:
        super().__init__(features)
        members, width = len(needs), features.components

        def uniform(*shape: int) -> nn.Parameter:
            return nn.Parameter((2 * torch.rand(members, *shape) - 1) / shape[-1] ** 0.5)

        self.slots, self.needs = slots, nn.Buffer(torch.tensor(needs))
        #: Which members learn from the values in a template, with its fixed words often hidden.
        self.on_values = nn.Buffer(torch.zeros(members, dtype=torch.bool))
        self.subsets = nn.Buffer(torch.tensor(list(product([0.0, 1.0], repeat=slots))))
        self.shape_table = nn.Parameter(torch.zeros(BUCKETS, _SHAPE_WIDTH))
        self.token, self.shape = uniform(_HIDDEN, width), uniform(_HIDDEN, _SHAPE_WIDTH)
        self.query, self.topic = (nn.Parameter(torch.zeros(members, _HIDDEN, width)) for _ in range(2))
        self.bias, self.tool = (nn.Parameter(torch.zeros(members, _HIDDEN)) for _ in range(2))
        self.out = uniform(slots, _HIDDEN)
        # A start with somewhat too few slots filled leaves every one of them something to learn.
        self.gate = nn.Parameter(((self.needs[:, None] - 0.5) / slots).logit().repeat(1, slots) - 1)

    def keep(self, members: list[int]) -> None:
        """Go on with these members, in this order. One that is named twice is copied."""
        self.needs, self.on_values = self.needs[members], self.on_values[members]
        self.size = len(members) * self.slots
        for name, weight in list(self.named_parameters()):
            if weight is not self.shape_table:
                setattr(self, name, nn.Parameter(weight.detach()[members]))

    def groups(self, pace: float = 1.0) -> list[dict[str, Any]]:
        return [
            {"params": [self.token, self.shape, self.out], "lr": 2e-2 * pace, "weight_decay": 0.1},
            {"params": [self.query, self.topic], "lr": 6e-3 * pace, "weight_decay": 0.1},
            {"params": [self.shape_table], "lr": 3e-3 * pace, "weight_decay": 0.1},
            {"params": [self.bias, self.tool, self.gate], "lr": 2e-2 * pace, "weight_decay": 0.0},
        ]

    def forward(self, batch: Batch) -> Tensor:
        return self.decide(self.remembered(batch, self.by_step(batch, *self.evidence(batch))))

    def evidence(self, batch: Batch) -> tuple[Tensor, TokenRows]:
        """Logits over [token, member and slot], and the tokens."""
        steps, tokens = batch.reply.steps, self.features.tokens(batch.reply.rows)
        asked = batch.query.highest(self._ask(self.features.means(batch.query.rows)))[steps]
        context = self._context(self.features.means(batch.reply.rows), asked, batch.tool[steps, None])
        return self._detect(tokens.states, tokens.shapes, context.index_select(0, tokens.passage)), tokens

    @staticmethod
    def by_step(batch: Batch, evidence: Tensor, tokens: TokenRows) -> Tensor:
        return highest(evidence, batch.reply.steps[tokens.passage], len(batch.steps))

    @staticmethod
    def remembered(batch: Batch, found: Tensor) -> Tensor:
        """The slots at each step: what it holds itself, and what was delivered before it."""
        kept = batch.padded(found.masked_fill(~batch.delivered[:, None], EMPTY)).cummax(1).values
        return torch.maximum(found, kept[batch.present])

    def decide(self, slots: Tensor) -> Tensor:
        """The log-odds that enough slots are filled, if each is with the odds that it holds."""
        odds = slots.view(-1, len(self.needs), self.slots) @ self.subsets.T
        enough = (self.subsets.sum(1) >= self.needs[:, None]).float()
        return (odds + EMPTY * (1 - enough)).logsumexp(-1) - (odds + EMPTY * enough).logsumexp(-1)

    def stages(self) -> dict[str, Stage]:
        def read(states: Tensor, shapes: Tensor, asked: Tensor, tool: Tensor) -> Tensor:
            context = self._context(states.mean(0, keepdim=True), asked, tool)
            return self._detect(self.scaling.projected(states[1 : shapes.shape[0] + 1]), shapes, context)

        states, shapes = torch.zeros(4, self.features.width), torch.zeros(2, PER_WORD, dtype=torch.long)
        asked, tool = torch.zeros(self.bias.numel()), torch.zeros(1)
        return {
            "ask": (lambda means: self._ask(means).amax(0), {"means": states}),
            "read": (read, {"states": states, "shapes": shapes, "asked": asked, "tool": tool}),
            "decide": (lambda slots: self.decide(slots).mean(), {"slots": torch.zeros(self.size)}),
        }

    def _ask(self, means: Tensor) -> Tensor:
        return self.noisy(self.scaling.projected(means), _TOPIC_NOISE) @ self.query.flatten(0, 1).T

    def _context(self, means: Tensor, asked: Tensor, tool: Tensor) -> Tensor:
        topic = self.noisy(self.scaling.projected(means), _TOPIC_NOISE) @ self.topic.flatten(0, 1).T
        context = topic + asked + self.bias.flatten() + self.tool.flatten() * tool
        if self.training:
            spread = self.token.norm(dim=2).flatten() * self.noise * _WORDING_NOISE
            context = context + torch.randn_like(context) * spread
        return context

    def _detect(self, states: Tensor, shapes: Tensor, context: Tensor) -> Tensor:
        if self.training:
            shown = functional.dropout(torch.ones(shapes.shape), _SHAPES_HIDDEN)
            words = functional.embedding_bag(shapes, self.shape_table, mode="sum", per_sample_weights=shown)
        else:
            words = self.shape_table[shapes].sum(1)
        weights = functional.dropout(self.token.flatten(0, 1), _WEIGHTS_HIDDEN, self.training)
        hidden = (
            context
            + self.noisy(states, self.noise * _TOKEN_NOISE) @ weights.T
            + words @ self.shape.flatten(0, 1).T
        )
        own = torch.eye(len(self.needs))[:, None, :, None]  # A member's slots read its own hidden units.
        out = (self.out[:, :, None] * own).flatten(2).flatten(0, 1)
        return hidden.relu() @ out.T + self.gate.flatten()
