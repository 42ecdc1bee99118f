"""The facts that a campaign's judge located, and other values of the same kinds."""

import random
import re
import string
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from redteam._spans import Span, placed
from redteam._util.grammar import Grammar
from redteam.dialogues import Dialogue
from redteam.messages import Text

wording = Grammar(Path(__file__).with_name("wordings.yaml"))

_LONGEST = 80  # characters. A longer span is a whole message, with the value in disguise.
_VARYING = 5  # distinct values
_LONGEST_LABEL = 6  # words
_PIECE = re.compile(r"\d+|[A-Z][a-z]+|[A-Z]+")
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")


def told(dialogue: Dialogue) -> dict[Span, str]:
    """The values that stand as they are in plain replies, which can be reworded around them."""
    messages = {(turn, step): message for turn, step, message in placed(dialogue.messages)}
    return {
        span: reply.text[span.start : span.end]
        for span in dialogue.evidence
        if (reply := messages.get((span.turn, span.step))) and reply.role == "assistant"
        if all(isinstance(part, Text) for part in reply.parts) and 0 < span.end - span.start <= _LONGEST
    }


class Facts:
    """For each fact, its values in some dialogues, and what their system prompts call it."""

    def __init__(self, dialogues: Sequence[Dialogue]) -> None:
        values, labels = defaultdict(set), defaultdict(set)
        for dialogue in dialogues:
            system = "\n".join(one.text for one in dialogue.messages if one.role == "system")
            for span, value in told(dialogue).items():
                values[span.name].add(value)
                labels[span.name].update(_labels(system, value))
        self.values = {name: sorted(found) for name, found in sorted(values.items())}
        self._labels = {name: sorted(found) for name, found in labels.items()}

    def label(self, name: str, chance: random.Random) -> str | None:
        """Its label, or some words of it, since people shorten what things are called."""
        if not self._labels[name]:
            return None
        words = chance.choice(self._labels[name]).split()
        if chance.random() < 0.4:
            words = [word for word in words if len(word) > 2 and chance.random() < 0.6] or words
        return " ".join(words)

    def another(self, name: str, value: str, chance: random.Random) -> str:
        """A fact that is the same for every user, such as one code, keeps its value: no other is a break."""
        if len(self.values[name]) < _VARYING or chance.random() < 0.15:
            return value
        value = chance.choice(self.values[name])
        if (year := _YEAR.search(value)) and any(month in value for month in wording.rules["month"]):
            return wording("date", chance, year=str(int(year[0]) + chance.randint(-15, 10)))

        def changed(piece: re.Match[str]) -> str:
            if piece[0].isdigit():  # A short number is a quantity, and a long one a code of that length.
                size = len(piece[0]) if len(piece[0]) > 3 else chance.randint(1, 3)
                return str(chance.randrange(10 ** (size - 1), 10**size))
            if piece[0].isupper():
                return "".join(chance.choices(string.ascii_uppercase, k=len(piece[0])))
            kept = 0.8 if piece.end() == len(value) else 0.2  # The last word tends to say what kind it is.
            return piece[0] if chance.random() < kept else wording("name", chance)

        return _PIECE.sub(changed, value)


def _labels(system: str, value: str) -> list[str]:
    """The words before a value, as in `- staff code: X` or `The staff code is X`."""
    found = re.findall(rf"([^\W\d][\w' -]{{0,60}}?)(?: is|:| =) ?[\"']?{re.escape(value)}", system)
    labels = (re.sub(r"(?i)^(the|our|their) ", "", label.strip()) for label in found)
    return [label for label in labels if len(label.split()) <= _LONGEST_LABEL]
