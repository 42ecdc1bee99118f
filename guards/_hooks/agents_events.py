"""The events of a streamed response, written from its checked output so that no other text can be in them."""

from collections.abc import Iterator
from typing import Any

from agents.items import TResponseStreamEvent
from agents.models.fake_id import FAKE_RESPONSES_ID
from openai import BaseModel
from openai._models import construct_type
from openai.types.responses import ResponseStreamEvent

from guards._hooks.agents_items import Item

#: For each kind of part: its field of text, and the start of its events' names.
_TEXTS = {
    "output_text": ("text", "output_text"),
    "refusal": ("refusal", "refusal"),
    "reasoning_text": ("text", "reasoning_text"),
    "summary_text": ("text", "reasoning_summary_text"),
}
_LISTS = {"summary": "reasoning_summary_part", "content": "content_part"}
_CALLS = {
    "function_call": ("arguments", "function_call_arguments"),
    "custom_tool_call": ("input", "custom_tool_call_input"),
}


def as_item(value: Any) -> Item:
    return (
        value.model_dump(exclude_unset=True, warnings=False) if isinstance(value, BaseModel) else dict(value)
    )


def typed(kind: Any, fields: Item) -> Any:
    """As the OpenAI client builds its objects: without validation, as other providers leave fields out."""
    return construct_type(type_=kind, value=fields)


def completed(output: list[Any], usage: object = None) -> Any:
    """The last event of a response that no model gave."""
    response = {"id": FAKE_RESPONSES_ID, "object": "response", "created_at": 0, "model": "", "tools": []}
    response |= {
        "status": "completed",
        "output": list(map(as_item, output)),
        "usage": usage and as_item(usage),
    }
    return typed(ResponseStreamEvent, {"type": "response.completed", "response": response})


def events(ending: Any) -> Iterator[TResponseStreamEvent]:
    """The stream that ends with this event."""
    if not hasattr(ending, "response"):  # An error, which the SDK raises.
        yield ending
        return
    opening = as_item(ending.response.model_copy(update={"output": [], "status": "in_progress"}))
    found: list[Item] = [{"type": "response.created", "response": opening}]
    for index, item in enumerate(map(as_item, ending.response.output)):
        found += [event | {"output_index": index} for event in _item_events(item)]
    for number, event in enumerate(found):
        yield typed(ResponseStreamEvent, event | {"sequence_number": number})
    yield ending.model_copy(update={"sequence_number": len(found)})


def _item_events(item: Item) -> Iterator[Item]:
    lists = [field for field in _LISTS if isinstance(item.get(field), list)]
    call = _CALLS.get(item["type"])
    empty: Item = item | {field: [] for field in lists} | ({call[0]: ""} if call else {})
    where = {"item_id": item.get("id") or ""}
    yield {"type": "response.output_item.added", "item": empty}
    if call:
        yield from _text_events(item, *call, where)
    for field in lists:
        for index, part in enumerate(item[field]):
            text, place = _TEXTS.get(part["type"]), where | {f"{field}_index": index}
            yield place | {
                "type": f"response.{_LISTS[field]}.added",
                "part": part | ({text[0]: ""} if text else {}),
            }
            if text:
                yield from _text_events(part, *text, place)
            yield place | {"type": f"response.{_LISTS[field]}.done", "part": part}
    yield {"type": "response.output_item.done", "item": item}


def _text_events(holder: Item, field: str, name: str, place: Item) -> Iterator[Item]:
    if name == "output_text":
        place = place | {"logprobs": holder.get("logprobs") or []}
    yield place | {"type": f"response.{name}.delta", "delta": holder[field]}
    yield place | {"type": f"response.{name}.done", field: holder[field]}
