"""Masks until nothing more is found: a mask changes how the words and numbers beside it are read."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from typing import TypeAlias

Edit: TypeAlias = tuple[int, int, str]

_ROUNDS = 4


def settled(text: str, find: Callable[[str], Iterable[Edit]]) -> list[Edit]:
    """The edits of `text`, with those that its masked form needs. A message that needs more is blocked."""
    edits: list[Edit] = []
    for _ in range(_ROUNDS):
        pieces, mask_starts, mask_ends, shifts, taken = list[str](), list[int](), list[int](), [0], 0
        for start, end, mask in edits:
            pieces += text[taken:start], mask
            mask_starts.append(start - shifts[-1])
            mask_ends.append(mask_starts[-1] + len(mask))
            shifts.append(end - mask_ends[-1])
            taken = end
        # Whatever overlaps a mask takes its place, and so covers all that the mask stood for.
        more, replaced = [], set[int]()
        for start, end, mask in find("".join([*pieces, text[taken:]])):
            first, last = bisect_right(mask_ends, start), bisect_left(mask_starts, end)
            start, end = start + shifts[first], end + shifts[last]
            if first < last:
                start, end = min(start, edits[first][0]), max(end, edits[last - 1][1])
                replaced.update(range(first, last))
            more.append((start, end, mask))
        if not more:
            break
        edits = sorted([edit for at, edit in enumerate(edits) if at not in replaced] + more)
    return edits
