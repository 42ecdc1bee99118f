"""The keys in a tool call's arguments, which tell a phone number from an order number."""

import json
from collections import defaultdict

from redteam import Message

_KEYS_PER_VALUE = 4


def keys_by_value(message: Message) -> dict[str, list[str]]:
    """For each text or number in the message's tool calls, the keys that it stands under."""
    keys: dict[str, list[str]] = defaultdict(list)
    for call in message.tool_calls:
        try:
            parsed = json.loads(call.arguments, object_pairs_hook=tuple, parse_int=str, parse_float=str)
        except (ValueError, RecursionError):
            continue  # Its values are still searched, without their keys.
        pending = [("", "", parsed)]
        while pending:
            outer, key, value = pending.pop()
            if isinstance(value, tuple):
                pending += ((key, name, item) for name, item in value)
            elif isinstance(value, list):
                pending += ((outer, key, item) for item in value)
            elif isinstance(value, str):
                path = f"{outer[-30:]} {key[-30:]}"  # "number" says little without the key above it.
                if path not in keys[value]:
                    # Past the limit the value is also read with no key, so that no key can hide it.
                    keys[value][_KEYS_PER_VALUE:] = [path if len(keys[value]) < _KEYS_PER_VALUE else ""]
    return keys
