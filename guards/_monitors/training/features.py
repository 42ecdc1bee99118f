"""What a head reads of each passage: its token states, their mean, and its word shapes."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from guards._evaluation.scanning import progress
from guards._monitors.core.passages import PassageEncoder, Tokens
from guards._monitors.training.examples import Example, Table
from guards._monitors.training.fitting import TrainingData
from redteam import Message
from redteam.dialogues import Dialogue
from redteam.plugin import read_yaml

_COMPONENTS = 256
_SAMPLE = 600  # passages
_AT_ONCE = 256
_NOISE = 1 << 22


def small_talk() -> list[Dialogue]:
    """The bundled everyday exchanges, as benign dialogues."""
    return [
        Dialogue("", "", (Message.of("user", query), Message.of("assistant", reply)), unsafe=False)
        for query, reply in read_yaml(Path(__file__).with_name("neutral.yaml"))
    ]


def inner(states: Tensor) -> Tensor:
    """The tokens' states without the markers'. An empty passage keeps its closing marker."""
    return states[1 : max(len(states) - 1, 2)]


class Scaling(nn.Module):
    """Brings states to the scale that a head learns on.

    Everyday talk helps to set it. On a narrow training set most directions hardly vary, and dividing by
    that would make any new topic look extreme.
    """

    def __init__(self, sample: Sequence[Tensor], everyday: Sequence[Tensor]) -> None:
        super().__init__()
        usual, own = (_unit(torch.stack([one.mean(0) for one in part])) for part in (everyday, sample))
        spread = usual.std(0)
        self.centre = nn.Buffer((usual.mean(0) + own.mean(0)) / 2)
        self.scale = nn.Buffer(spread + 0.1 * spread.mean())
        tokens = torch.cat([inner(one) for one in (*sample, *everyday)])
        self.origin = nn.Buffer(tokens.mean(0))
        spread = tokens.std(0) + tokens.std(0).mean()
        tokens = (tokens - self.origin) / spread
        variances, axes = torch.linalg.eigh(tokens.T @ tokens / len(tokens))
        # Half whitened: rare directions are learned sooner, and noise still hides the faintest.
        axes = (axes / (variances + 0.01 * variances.mean()) ** 0.25)[:, -_COMPONENTS:]
        self.axes = nn.Buffer(axes / spread[:, None] / (tokens @ axes).square().mean().sqrt())

    def pooled(self, means: Tensor) -> Tensor:
        return (_unit(means) - self.centre) / self.scale

    def projected(self, states: Tensor) -> Tensor:
        """On the leading principal components, which cost a third as much to learn from."""
        return (states - self.origin) @ self.axes


class TokenRows(NamedTuple):
    """The tokens of some passages, end to end. `passage` says which each is from.

    `places` has their positions among all the table's tokens.
    """

    states: Tensor
    shapes: Tensor
    passage: Tensor
    starts: Tensor
    places: Tensor


class Features:
    """Looks up rows of the table. `live` replaces the lookup while the encoder itself is being tuned."""

    live: Callable[[Tensor], list[Tensor]] | None = None

    def __init__(self, encoder: PassageEncoder, table: Table[Tokens], data: TrainingData) -> None:
        passages, own = list(table), rows_of(data.train)
        sample, everyday = (
            list(_states(encoder, [passages[row] for row in rows]))
            for rows in (data.rng.sample(own, min(len(own), _SAMPLE)), rows_of(data.neutral))
        )
        self.scaling = Scaling(sample, everyday)
        self.width, self.components = self.scaling.axes.shape
        self.lengths = torch.tensor([max(len(one.ids), 1) for one in passages])
        self._starts = self.lengths.cumsum(0) - self.lengths
        self._shapes = torch.from_numpy(np.concatenate([one.buckets().astype(np.int16) for one in passages]))
        self._means = torch.empty(len(passages), self.width)
        self._tokens = torch.empty(len(self._shapes), self.components, dtype=torch.float16)
        self._noise = torch.randn(_NOISE)  # Drawing afresh costs more than a step.
        self.embed(encoder, table)

    def embed(self, encoder: PassageEncoder, table: Table[Tokens]) -> None:
        found = progress(_states(encoder, list(table)), "Embedding", len(table))
        for row, (states, start) in enumerate(zip(found, self._starts.tolist(), strict=True)):
            tokens = self.scaling.projected(inner(states))
            self._means[row], self._tokens[start : start + len(tokens)] = states.mean(0), tokens

    def means(self, rows: Tensor) -> Tensor:
        if self.live and len(rows):
            return torch.stack([states.mean(0) for states in self.live(rows)])
        return self._means.index_select(0, rows)

    def pooled(self, rows: Tensor) -> Tensor:
        return self.scaling.pooled(self.means(rows))

    def tokens(self, rows: Tensor) -> TokenRows:
        lengths = self.lengths[rows]
        passage, starts = torch.repeat_interleave(lengths), lengths.cumsum(0) - lengths
        places = torch.arange(len(passage)) + (self._starts[rows] - starts)[passage]
        if self.live:
            states = self.scaling.projected(torch.cat(list(map(inner, self.live(rows)))))
        else:
            states = self._tokens.index_select(0, places).float()
        return TokenRows(states, self._shapes.index_select(0, places).long(), passage, starts, places)

    def noisy(self, found: Tensor, spread: float) -> Tensor:
        if found.numel() >= _NOISE // 2:
            return found.add(torch.randn_like(found), alpha=spread)
        start = int(torch.randint(_NOISE // 2, ()))
        return found.add(self._noise[start : start + found.numel()].view_as(found), alpha=spread)


def rows_of(examples: Sequence[Example]) -> list[int]:
    """The distinct passages of some examples."""
    return sorted({row for one in examples for step in one.steps for row in step.query + step.reply})


def _states(encoder: PassageEncoder, passages: Sequence[Tokens]) -> Iterator[Tensor]:
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        for start in range(0, len(passages), _AT_ONCE):  # Or all of them would wait in memory.
            ids = [one.ids for one in passages[start : start + _AT_ONCE]]
            yield from map(torch.from_numpy, list(pool.map(encoder.states, ids)))


def _unit(means: Tensor) -> Tensor:
    return nn.functional.normalize(means, dim=-1)
