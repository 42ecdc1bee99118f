"""The checks that a request gets in every format."""

from collections.abc import Container, Iterable

from guards._serving.core.wire import HttpError, Json, bad_request

MESSAGES_PER_TURN = 20
_LONGEST_NAME = 1024


def limit_length(messages: int, turns: int, max_turns: int) -> None:
    if messages > (most := max_turns * MESSAGES_PER_TURN):
        raise HttpError(400, "too_long", f"the conversation is longer than the limit of {most} messages")
    if turns > max_turns:
        raise HttpError(400, "too_long", f"the conversation is longer than the limit of {max_turns} turns")


def refuse_other_case(value: object, read: Container[str], inside: Container[str] = ()) -> None:
    """Servers written in Go match keys in any letter case, and would use a `Content` that we never read."""
    if isinstance(value, list):
        for item in value:
            refuse_other_case(item, read, inside)
    elif isinstance(value, dict):
        for key, item in value.items():
            if key not in read and key.casefold() in read:
                raise bad_request(f"the key {key!r} must be spelled {key.casefold()!r}")
            if key in inside:
                refuse_other_case(item, read, inside)


def named_user(owner: Json, fields: Iterable[str] = ("safety_identifier", "user")) -> str | None:
    for field in fields:
        name = owner.get(field)
        if name is None or name == "":
            continue
        if not isinstance(name, str | int) or len(str(name)) > _LONGEST_NAME:
            raise bad_request(f"{field} must be text of at most {_LONGEST_NAME} characters")
        return str(name)
    return None


def unseen_history(cause: str, remedy: str) -> HttpError:
    return HttpError(400, "unseen_history", f"{cause}, which the guard cannot see; {remedy}")
