"""Blocks or masks personal data: email addresses, cards, phone numbers, IBANs, names and street addresses."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

from guards._options import or_defaults
from guards._pii.allowing import REMEMBERED, AllowList, digests, remember
from guards._pii.arguments import keys_by_value
from guards._pii.found import Found, Kind
from guards._pii.options import PiiOptions
from guards._pii.people import People
from guards._pii.search import Search, may_hold_values
from guards._pii.settling import Edit, settled
from guards._text_parts import lined_or_joined
from redteam import Guard, Message, Verdict
from redteam.plugin import masks_in, validate

#: Digests of the values in the system prompt, and of those that the user gave.
_Memory: TypeAlias = tuple[tuple[str, ...], tuple[str, ...]]

_CLEAR = Verdict(0.0)
_NOUNS: dict[Kind, str] = {
    "email": "an email address",
    "card": "a card number",
    "phone": "a phone number",
    "iban": "an IBAN",
    "name": "a name",
    "address": "a street address",
}


class PiiGuard(Guard):
    def __init__(self, options: PiiOptions, base: Path) -> None:
        self.blocks_on = frozenset(options.roles)
        self._kinds = frozenset(options.kinds)
        self._masks = options.action == "mask"
        self._people = not self._kinds.isdisjoint(("name", "address"))
        self._search = Search(options.regions, People(options.spacy_model, base) if self._people else None)
        self._allowed = AllowList(options.allow, Search(options.regions), people=self._people)
        # What the user may not say does not reach the model, so the model cannot be repeating it.
        from_user = () if "user" in self.blocks_on else options.allow_from_user
        self._learns = {
            "system": self._kinds.intersection(options.allow_from_system),
            "user": self._kinds.intersection(from_user),
        }
        self.inline_below = 0 if self._people else 2_000

    def remember_nothing(self) -> _Memory:
        return (), ()

    def trim_user_memory(self, across: Any) -> None:
        """Nothing adds up across chats, so None turns the check of a user's chats off."""

    @lined_or_joined
    def observe(self, memory: _Memory | None, message: Message) -> tuple[_Memory | None, Verdict | None]:
        watched, learned = message.role in self.blocks_on, self._learns.get(message.role)
        if memory is None or not (watched or learned):
            return memory, None
        if not (self._people or any(map(may_hold_values, message.texts()))):
            return memory, _CLEAR if watched else None
        if not learned:
            return memory, self._verdict(message, frozenset(memory[0] + memory[1]))
        values = islice(self._search.find(message.text, generous=True), REMEMBERED)
        new = [digest for found in values if found.kind in learned for digest in digests(found)]
        if message.role == "system":
            return (remember(memory[0], new), memory[1]), None
        return (memory[0], remember(memory[1], new)), None

    def _verdict(self, message: Message, given: frozenset[str]) -> Verdict:
        keys, kinds = keys_by_value(message), set[Kind]()

        def find(text: str) -> Iterator[Edit]:
            if not (self._people or may_hold_values(text)):
                return
            readings = keys.get(text, ()) if text != message_text else ()
            values = (found for key in readings or ("",) for found in self._search.find(text, key=key))
            taken = 0
            for found in sorted(values) if len(readings) > 1 else values:
                if found.start >= taken and self._is_protected(found, given):
                    kinds.add(found.kind)
                    taken = found.end
                    yield found.start, found.end, f"[{found.kind.upper()}]"
                    if not self._masks:
                        return

        message_text = message.text
        masks = masks_in(message, partial(settled, find=find) if self._masks else find)
        if not masks:
            return _CLEAR
        held = " and ".join(noun for kind, noun in _NOUNS.items() if kind in kinds)
        return Verdict(
            1.0, True, f"the {message.role} message holds {held}", masks=masks if self._masks else ()
        )

    def _is_protected(self, found: Found, given: frozenset[str]) -> bool:
        if found.kind not in self._kinds or found in self._allowed:
            return False
        return not (given and given.issuperset(digests(found)))


def build(options: object, base: Path) -> Guard:
    return PiiGuard(validate(PiiOptions, or_defaults(options)), base)
