"""A head: the parts that validation needs. A message is unsafe if any of them finds it so."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import torch
from torch import Tensor, nn

from guards._monitors.heads.action import Action
from guards._monitors.heads.exchange import Exchange
from guards._monitors.heads.injection import Injection, token_ids
from guards._monitors.heads.part import Part
from guards._monitors.heads.rule_search import fit_rule
from guards._monitors.training.examples import SAFE, Batch, Example
from guards._monitors.training.features import Features
from guards._monitors.training.fitting import TrainingData, closing_and_passing, train_per_turn
from guards._monitors.training.reading import Reader
from guards._monitors.training.splits import Splits, is_benign
from guards._monitors.training.wordings import templates_in

_EXPENDABLE = 0.02  # in validation loss
_EXPLAINED = 0.9  # the share of breaks that, once stopped, leaves too few for another part
_SECOND_OPINION = 8  # one in so many
_USEFUL = 0.2  # the share of breaks that the injection part must stop by itself


class Head(nn.Module):
    def __init__(self, features: Features, parts: dict[str, Part]) -> None:
        super().__init__()
        self.features, self.parts, self._registered = features, parts, nn.ModuleList(parts.values())
        self.eval()

    def forward(self, batch: Batch) -> Tensor:
        """Logits over [step, 1]."""
        return _either([part(batch) for part in self.parts.values()])

    def groups(self, pace: float = 1.0) -> list[dict[str, Any]]:
        return [group for part in self.parts.values() for group in part.groups(pace)]


def fit_head(features: Features, data: TrainingData, reader: Reader, splits: Splits) -> Head:
    """Parts for calls are kept wherever breaks are calls, since they alone count calls and trace words."""
    calls: dict[str, Part] = {}
    if any(step.calls for one in data.train for step in one.steps if step.turn >= one.closure != SAFE):
        injection = Injection(features)
        if _fit_injection(injection, data, reader, splits) and _stopped(injection, data) >= _USEFUL:
            calls["injection"] = injection
        rest = _beside(injection, data) if calls else data
        calls["action"] = _fitted(Action(features), rest, "Learning calls")
        head = Head(features, calls)
        if _stopped(head, data) >= _EXPLAINED:
            return head
    others: dict[str, Part] = {"exchange": _fitted(Exchange(features), data, "Learning exchanges")}
    if any(one.closure != SAFE and len(one.steps) > 1 for one in data.train):
        # A query names a topic and holds no value, so all its words count.
        templates = None if "user" in reader.judged else templates_in(data, list(reader.table))
        others["rule"] = fit_rule(features, data, reader.facts, templates)
    return Head(features, _needed(calls, others, data))


def refit_injection(head: Head, data: TrainingData, reader: Reader, splits: Splits) -> None:
    """Its detector is not tuned along with the encoder, so it is fitted again afterwards."""
    if isinstance(injection := head.parts.get("injection"), Injection):
        _fit_injection(injection, data, reader, splits)


def _fitted(part: Part, data: TrainingData, label: str) -> Part:
    train_per_turn(part, data, part.groups(), data.steps(12, least=200, most=4000), label)
    return part


def _fit_injection(injection: Injection, data: TrainingData, reader: Reader, splits: Splits) -> bool:
    """Fit its detector, read `data` again with what that finds, and fit its decision."""
    benign = [reader.example(one) for one in splits.train if is_benign(one)]
    if not injection.learn_detector(data, benign, list(reader.table)):
        return False
    means = injection.features.means(torch.arange(len(reader.table)))
    reader.suspicion = list(map(float, map(injection.suspicion, means, map(token_ids, reader.table))))
    validation = splits.train if data.validation is data.train else splits.validation
    data.train, data.validation = (
        [one for one in map(reader.example, dialogues) if one.usable]
        for dialogues in (splits.train, validation)
    )
    _fitted(injection, replace(data, neutral=()), "Learning injections")
    return True


def _beside(injection: Injection, data: TrainingData) -> TrainingData:
    """The data with only a few of the breaks that `injection` stops.

    The action part reads wording, so it errs on unfamiliar tools. It stays a cautious second opinion on
    planted text, for when the detector misses.
    """

    def thinned(examples: Sequence[Example]) -> list[Example]:
        unsafe = [one for one in examples if one.closure != SAFE]
        stopped = _stops(injection, data.batches(unsafe)).tolist()
        kept = [one for at, one in enumerate(unsafe) if not stopped[at] or at % _SECOND_OPINION == 0]
        return kept + [one for one in examples if one.closure == SAFE]

    rest = replace(data, train=thinned(data.train), validation=thinned(data.validation))
    rest.block_weight = 1.0
    return rest


def _stopped(model: nn.Module, data: TrainingData) -> float:
    return float(_stops(model, data.batches(data.validation)).float().mean())


@torch.no_grad()
def _stops(model: nn.Module, batches: list[Batch]) -> Tensor:
    """For each break, whether a model finds it likelier than not."""
    return torch.cat([closing_and_passing(model(batch), batch)[0].mean(1) for batch in batches]) > 0


@torch.no_grad()
def _needed(fixed: dict[str, Part], others: dict[str, Part], data: TrainingData) -> dict[str, Part]:
    """The fewest parts that validation hardly misses the rest of. An idle part can only add false blocks."""
    batches = data.batches(data.validation)
    opinions = [{name: part(batch) for name, part in (fixed | others).items()} for batch in batches]

    def loss(names: tuple[str, ...]) -> float:
        return sum(
            float(data.loss(_either([found[name] for name in (*fixed, *names)]), batch)) * len(batch.closure)
            for found, batch in zip(opinions, batches, strict=True)
        ) / len(data.validation)

    choices = [names for size in range(not fixed, len(others) + 1) for names in combinations(others, size)]
    losses = {names: loss(names) for names in choices}
    allowed = min(losses.values()) * 1.1 + _EXPENDABLE
    chosen = min((names for names in choices if losses[names] <= allowed), key=lambda n: (len(n), losses[n]))
    return fixed | {name: others[name] for name in chosen}


def _either(opinions: list[Tensor]) -> Tensor:
    return torch.stack([members.mean(1, keepdim=True) for members in opinions]).logsumexp(0)
