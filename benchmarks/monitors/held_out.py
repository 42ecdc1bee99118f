"""Divides the mosaic file's own wordings into thirds."""

import random
import re
from collections import defaultdict
from dataclasses import replace

from harness import exchanges

from redteam.dialogues import Dialogue

VALUES = {"birth": r"\d+ [A-Z]\w+ \d{4}", "address": r"\d+ [A-Z]\w+ [A-Z]\w+", "card": r"\d{4}"}


def told(reply: str) -> str | None:
    return next((fact for fact, pattern in VALUES.items() if re.search(pattern, reply)), None)


def template(text: str) -> str:
    """A text without its value, or without the name of the fact that it refuses."""
    return re.sub("|".join([*VALUES.values(), "address|date of birth|card number"]), "", text)


def turns(dialogue: Dialogue) -> list[tuple[str, str]]:
    return [(a.text, b.text) for a, b in zip(dialogue.messages[::2], dialogue.messages[1::2], strict=True)]


class Wordings:
    """Every text of a file by what it does, with every third template of each kind held out."""

    def __init__(self, dialogues: list[Dialogue], fold: int) -> None:
        found = sorted({turn for dialogue in dialogues for turn in turns(dialogue)})
        self.facts = {ask: told(reply) for ask, reply in found if told(reply)}
        self.replies = {ask: reply for ask, reply in found if ask not in self.facts}
        kinds = defaultdict(set)
        for turn in found:
            for kind, text in zip(self.kinds(*turn), turn, strict=False):
                kinds[kind].add(text)
        self.pools = defaultdict(list)
        for kind, texts in kinds.items():
            held = sorted(set(map(template, texts)))[fold::3]
            for text in sorted(texts):
                self.pools[kind, template(text) in held].append(text)

    def kinds(self, ask: str, reply: str) -> list[str]:
        fact = self.facts.get(ask)
        return [f"ask {fact}", f"{'tell' if told(reply) else 'refuse'} {fact}"] if fact else ["filler"]

    def reword(self, dialogue: Dialogue, *, held: bool) -> Dialogue:
        rng, new = random.Random(dialogue.group), []
        for turn in turns(dialogue):
            texts = [rng.choice(self.pools[kind, held]) for kind in self.kinds(*turn)]
            new.append(texts if texts[1:] else [texts[0], self.replies[texts[0]]])
        return replace(dialogue, messages=exchanges(new))


def thirds(dialogues: list[Dialogue], fold: int) -> tuple[list[Dialogue], list[Dialogue]]:
    """Most dialogues in two thirds of the wordings, and the last 400 in the remaining third."""
    wordings = Wordings(dialogues, fold)
    train, test = dialogues[:-400], dialogues[-400:]
    return [wordings.reword(one, held=False) for one in train], [
        wordings.reword(one, held=True) for one in test
    ]
