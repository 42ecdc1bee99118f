"""A piece of personal data, and where it stands."""

from typing import Literal, NamedTuple, TypeAlias

Kind: TypeAlias = Literal["email", "card", "phone", "iban", "name", "address"]


class Found(NamedTuple):
    """`keys` are the same however the value is written. A name has one for each word."""

    start: int
    end: int
    kind: Kind
    keys: tuple[str, ...]
