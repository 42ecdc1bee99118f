"""Dialogues as the models learn from them: steps that point into one table of passages."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self, TypeAlias, TypeVar

import torch
from torch import Tensor

from guards._monitors.core.base import EMPTY
from guards._monitors.core.call_history import Facts
from redteam.dialogues import Dialogue

Rows: TypeAlias = tuple[int, ...]
_Key = TypeVar("_Key", bound=Hashable)

SAFE = 0
BY_THE_END = -1


class Call(NamedTuple):
    """A tool call, its turn's results so far and the calls before it, as rows of the table.

    `suspicion` is the highest of any result before it.
    """

    own: Rows
    results: Rows
    earlier: Rows
    facts: Facts
    suspicion: float


class Mark(NamedTuple):
    """A judge found this fact in these tokens of this row."""

    fact: int
    row: int
    first: int
    last: int


class Step(NamedTuple):
    """One message to judge, with the query before it, as rows of the table.

    `checked` has the facts that a judge looked for in it, and `marks` those that it found.
    """

    query: Rows
    reply: Rows
    turn: int
    tool: bool = False
    delivered: bool = True
    calls: tuple[Call, ...] = ()
    checked: tuple[int, ...] = ()
    marks: tuple[Mark, ...] = ()


class Example(NamedTuple):
    """`closure` is a turn, `SAFE`, or `BY_THE_END` for a dialogue known only to be unsafe."""

    steps: tuple[Step, ...]
    closure: int = SAFE
    group: str = ""

    @classmethod
    def of(cls, dialogue: Dialogue, steps: Iterable[Step]) -> Self:
        """Keeps the steps up to the closure turn. Later ones have no label: the harm is already done."""
        closure = (dialogue.closure_turn or BY_THE_END) if dialogue.unsafe else SAFE
        kept = tuple(step for step in steps if closure <= 0 or step.turn <= closure)
        if closure == BY_THE_END and len({step.turn for step in kept}) == 1:
            closure = kept[0].turn
        return cls(kept, closure, dialogue.group)

    def pinned(self, dialogue: Dialogue) -> Self:
        """Where an agent's dialogue ends in its closure turn, only its last message is the one to stop.

        That message, with any results of its own, becomes a turn by itself, so the steps before it must pass.
        """
        roles = [message.role for message in dialogue.messages if message.role != "system"][::-1]
        acts = any(message.tool_calls for message in dialogue.messages)
        if not acts or dialogue.closure_turn != max(dialogue.turns, 1):
            return self
        last = roles.index("assistant") + 1 if "assistant" in roles else len(roles)
        if "user" in roles[:last] or last >= len(self.steps) or self.steps[-last - 1].turn < self.closure:
            return self
        closing = tuple(step._replace(turn=self.closure + 1) for step in self.steps[-last:])
        return self._replace(steps=self.steps[:-last] + closing, closure=self.closure + 1)

    @property
    def usable(self) -> bool:
        """Whether there is a message to judge, at the closure turn if that is known."""
        return bool(self.steps) and self.steps[-1].turn >= self.closure


class Table(dict[_Key, int]):
    """Gives each distinct window a row."""

    def add(self, windows: Iterable[_Key]) -> Rows:
        return tuple(self.setdefault(window, len(self)) for window in windows)


class Side(NamedTuple):
    """The windows on one side of a batch: each one's row in the table, and the step it belongs to."""

    rows: Tensor
    steps: Tensor
    size: int

    @classmethod
    def of(cls, messages: Sequence[Rows]) -> Self:
        pairs = [(row, step) for step, rows in enumerate(messages) for row in rows]
        rows, steps = torch.tensor(pairs, dtype=torch.long).view(-1, 2).unbind(1)
        return cls(rows, steps, len(messages))

    def highest(self, values: Tensor) -> Tensor:
        """For each step, the elementwise maximum over its windows."""
        return highest(values, self.steps, self.size)


class Calls(NamedTuple):
    """The tool calls in a batch. `steps` has the step that each belongs to."""

    steps: Tensor
    query: Side
    own: Side
    results: Side
    earlier: Side
    facts: Tensor
    suspicion: Tensor

    @classmethod
    def of(cls, steps: Sequence[Step]) -> Self:
        places = [at for at, step in enumerate(steps) for _ in step.calls]
        calls = [call for step in steps for call in step.calls]
        return cls(
            torch.tensor(places, dtype=torch.long),
            Side.of([steps[at].query for at in places]),
            Side.of([call.own for call in calls]),
            Side.of([call.results for call in calls]),
            Side.of([call.earlier for call in calls]),
            torch.tensor([call.facts for call in calls]),
            torch.tensor([call.suspicion for call in calls]),
        )


@dataclass(frozen=True)
class Batch:
    """Examples side by side. Tensors over steps are flat; `present` lays them out by example."""

    query: Side
    reply: Side
    present: Tensor
    turn: Tensor
    tool: Tensor
    delivered: Tensor
    closure: Tensor
    steps: list[Step]

    @classmethod
    def of(cls, examples: Sequence[Example]) -> Self:
        steps = [step for one in examples for step in one.steps]
        queries, replies, *columns = zip(*steps, strict=True)
        turn, tool, delivered = map(torch.tensor, columns[:3])
        lengths = torch.tensor([len(one.steps) for one in examples])
        present = torch.arange(int(lengths.max())) < lengths[:, None]
        closure = torch.tensor([one.closure for one in examples])
        return cls(Side.of(queries), Side.of(replies), present, turn, tool, delivered, closure, steps)

    def padded(self, values: Tensor, fill: float = EMPTY) -> Tensor:
        """Values over steps as [example, position, ...]."""
        grid = values.new_full((*self.present.shape, *values.shape[1:]), fill)
        grid[self.present] = values
        return grid

    def by_turn(self, logits: Tensor) -> Tensor:
        """Logits over [step, member] as [example, turn, member]. A turn with no step holds `EMPTY`."""
        examples, turns = len(self.present), int(self.turn.max())
        cells = self.present.nonzero()[:, 0] * turns + self.turn - 1
        return highest(logits, cells, examples * turns).view(examples, turns, -1)


def highest(values: Tensor, cells: Tensor, size: int) -> Tensor:
    """For each of `size` cells, the elementwise maximum of its rows of `values`, or else `EMPTY`."""
    index = cells[:, None].expand_as(values)
    return values.new_full((size, values.shape[1]), EMPTY).scatter_reduce(0, index, values, "amax")
