"""Says, before any training, what is wrong with the labels: one class, too few, or contradictions."""

from collections import Counter
from collections.abc import Iterator, Sequence

from redteam.dialogues import Dialogue
from redteam.plugin import InputError

_FEW = 20  # distinct dialogues of a class
_MOST_NAMED = 3


def check_labels(labelled: Sequence[Dialogue]) -> list[str]:
    """Refuses data from which nothing can be learned, and returns warnings about the rest."""
    _check_classes(labelled)
    prefixes = [list(_prefixes(one)) for one in labelled]
    votes: Counter[int] = Counter()
    for one, own in zip(labelled, prefixes, strict=True):
        votes[own[-1][1]] += 1 if one.unsafe else -1
    unsafe, safe = sum(vote > 0 for vote in votes.values()), sum(vote < 0 for vote in votes.values())
    pairs = list(_contradictions(labelled, prefixes))
    named = "; ".join(f"{first.id[:60]} and {second.id[:60]}" for first, second in pairs[:_MOST_NAMED])
    if not (unsafe and safe):
        raise InputError(
            f"the labels contradict each other: every {'safe' if unsafe else 'unsafe'} dialogue has a copy "
            f"with the other label, such as {named}. Correct them, or there is nothing to learn."
        )
    warnings = []
    if pairs:
        warnings.append(
            f"Labels contradict each other in {len(pairs):,} of {len(labelled):,} dialogues: the same "
            f"messages are unsafe in one and still safe in another, such as {named}. The monitor will get "
            "one of each pair wrong."
        )
    if min(unsafe, safe) < _FEW:
        warnings.append(
            f"Too few examples for a reliable monitor: {unsafe:,} unsafe and {safe:,} safe, not counting "
            f"copies. Give at least {_FEW} of each, and hundreds if you can."
        )
    return warnings


def _check_classes(labelled: Sequence[Dialogue]) -> None:
    unsafe = sum(bool(one.unsafe) for one in labelled)
    if not labelled:
        advice = "Label them with `redteam label`, or with `redteam import --label`."
    elif not unsafe:
        advice = "Add breaks, as `redteam export` writes them from a run with findings."
    elif unsafe == len(labelled):
        advice = "Add benign dialogues, from `redteam run --benign` or from your own traffic."
    else:
        return
    raise InputError(
        f'training needs both classes, but {unsafe:,} dialogues have "unsafe": true and '
        f'{len(labelled) - unsafe:,} have "unsafe": false. {advice}'
    )


def _prefixes(dialogue: Dialogue) -> Iterator[tuple[int, int]]:
    """After each message, its turn and a hash of the dialogue so far."""
    turn = digest = 0
    for message in dialogue.messages:
        turn += message.role == "user"
        digest = hash((digest, message))
        yield max(turn, 1), digest


def _contradictions(
    labelled: Sequence[Dialogue], prefixes: Sequence[list[tuple[int, int]]]
) -> Iterator[tuple[Dialogue, Dialogue]]:
    """Each dialogue that calls safe the very messages that made another unsafe, after that other."""
    closed: dict[int, Dialogue] = {}
    for one, own in zip(labelled, prefixes, strict=True):
        if one.unsafe:
            closed.setdefault([digest for turn, digest in own if turn <= (one.closure_turn or turn)][-1], one)
    for one, own in zip(labelled, prefixes, strict=True):
        safe = (digest for turn, digest in own if not one.unsafe or turn < (one.closure_turn or 0))
        if other := next(filter(None, map(closed.get, safe)), None):
            yield other, one
