"""The options of the `pii` guard."""

from typing import Annotated, get_args

from phonenumbers import SUPPORTED_REGIONS
from pydantic import AfterValidator, BeforeValidator, Field

from guards._options import Action, Roles
from guards._pii.found import Kind
from redteam.plugin import Options


def _listed(raw: object) -> object:
    return [raw] if isinstance(raw, str | int) else raw


def _all_or_none(raw: object) -> object:
    return (get_args(Kind) if raw else ()) if isinstance(raw, bool) else _listed(raw)


def _region(raw: object) -> str:
    code = "NO" if raw is False else str(raw).upper()  # YAML reads Norway's code as false.
    if code not in SUPPORTED_REGIONS:
        raise ValueError("should be a country's two-letter code, such as US, GB or DE")
    return code


_Kinds = Annotated[tuple[Kind, ...], BeforeValidator(_all_or_none)]
_Regions = Annotated[tuple[Annotated[str, BeforeValidator(_region)], ...], BeforeValidator(_listed)]
_Entry = Annotated[str, Field(max_length=400), AfterValidator(str.strip)]


class PiiOptions(Options):
    shorthand = "kinds"

    kinds: Annotated[tuple[Kind, ...], Field(min_length=1), BeforeValidator(_listed)] = (
        "email",
        "card",
        "phone",
        "iban",
    )
    action: Action = "block"
    roles: Roles = ("assistant",)
    regions: _Regions = ("US", "GB", "DE", "FR", "ES", "IT", "NL", "AU", "IN", "BR", "JP", "CN")
    allow: Annotated[tuple[_Entry, ...], Field(max_length=10_000), BeforeValidator(_listed)] = ()
    allow_from_user: _Kinds = get_args(Kind)
    allow_from_system: _Kinds = ()
    spacy_model: Annotated[str, Field(min_length=1)] = "en_core_web_sm"
