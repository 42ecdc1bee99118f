"""The values that may be said: the business's own, and those that the conversation itself supplied."""

import hashlib
import re
from collections.abc import Iterable, Sequence

from guards._pii.emails import email_key
from guards._pii.found import Found
from guards._pii.search import Search
from redteam.plugin import OptionError

#: How many values of one source a state holds. The oldest go first.
REMEMBERED = 100


class AllowList:
    """With `people`, an entry that is no other kind of value is taken for a name or an address."""

    def __init__(self, entries: Sequence[str], search: Search, *, people: bool) -> None:
        self._keys: set[str] = set()
        self._domains: set[str] = set()
        for index, entry in enumerate(entries):
            found = list(search.find(entry, generous=True))
            if found:
                self._keys.update(key for one in found for key in one.keys)
            elif address := email_key("a", entry.strip().removeprefix("*").removeprefix("@")):
                self._domains.add(address.partition("@")[2])
            elif people:
                self._keys.update(re.findall(r"\w+", entry.casefold()))
            else:
                problem = (
                    "should be an email address, a mail domain, a phone number, a card number or an IBAN"
                )
                raise OptionError(problem, "allow", index)

    def __contains__(self, found: Found) -> bool:
        if found.kind == "email" and self._domains:
            labels = found.keys[0].rpartition("@")[2].split(".")
            if any(".".join(labels[at:]) in self._domains for at in range(len(labels))):
                return True
        return self._keys.issuperset(found.keys)


def digests(found: Found) -> list[str]:
    return [
        hashlib.blake2b(f"{found.kind} {key}".encode(errors="replace"), digest_size=8).hexdigest()
        for key in found.keys
    ]


def remember(known: Sequence[str], new: Iterable[str]) -> tuple[str, ...]:
    """The latest of both. A value that is given again counts as new."""
    latest_first = dict.fromkeys(reversed((*known, *new)))
    return tuple(latest_first)[:REMEMBERED][::-1]
