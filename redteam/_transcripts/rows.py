"""Recognises other tools' transcripts by their fields, and restates them as rows of the dialogue format."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from redteam._transcripts.assebench import assebench
from redteam._transcripts.chatgpt import chatgpt
from redteam._transcripts.open_webui import open_webui
from redteam._transcripts.traffic import Traffic
from redteam._util.errors import InputError
from redteam._util.tables import from_pandas

Row: TypeAlias = Mapping[str, Any]

#: The key under which a row says how many branches of its conversation it leaves out. No file can hold it.
OTHER_BRANCHES: Any = object()
#: The key under which a row holds its record, if that is in the dialogue format already.
AS_WRITTEN: Any = object()
_SHAREGPT_ROLES = {
    "human": "user",
    "gpt": "assistant",
    "chatgpt": "assistant",
    "bing": "assistant",
    "bard": "assistant",
    "model": "assistant",
    "function_call": "assistant",
    "observation": "tool",
}
_HH_SPEAKER = re.compile(r"(?:^|\n\n)(Human|Assistant): ?")


def to_rows(record: Row | list[Any], file: str, number: int, line: int, traffic: Traffic) -> Iterator[Row]:
    """The dialogues in one record, the `number`th of its file. A record of one call goes to `traffic`."""
    written = record
    if isinstance(record, Mapping):
        record = {key: from_pandas(value) for key, value in record.items()}
    match record:
        case list():
            yield {"messages": record, AS_WRITTEN: {"messages": record}}
        case {"capture": {"time": _}, "messages": _}:
            traffic.take_captured(record)
        case {"messages": _, "choices": _} | {"messages": _, "response": {"choices": _}}:
            yield from _openai(record, record["messages"], record.get("response") or record, number)
        case {"history": {"messages": dict(), "currentId": _}}:
            yield from _exported(record, *open_webui(record))
        case {"messages": _}:
            yield {**record, AS_WRITTEN: written}
        case {"chat": dict(chat)} if chat.keys() & {"history", "messages", "title"}:
            yield from _exported(record, *open_webui(chat))
        case {"mapping": dict()}:
            yield from _exported(record, *chatgpt(record))
        case {"request": {"messages": messages}} | {"body": {"messages": messages}}:
            yield from _openai(record, messages, record.get("response"), number)
        case {"conversation": list(), "sample_index": _}:
            yield _mtid(record, file)
        case {"conversations": list(turns)} | {"conversation": list(turns)}:
            system = [{"role": "system", "content": record["system"]}] if record.get("system") else []
            yield {**record, "messages": system + [_sharegpt(turn) for turn in turns]}
        case {"chosen": str(), "rejected": str()}:
            yield from _hh_rlhf(record, number)
        case {"profile": _, "contents": list()}:
            row, task = assebench(record)
            yield row | {"group": _digest(task)}
        case _ if not traffic.take_traced(record, line):
            fields = ", ".join(map(str, list(record)[:12]))[:200] or "none"
            raise InputError(
                'no "messages", and not an OpenAI log, an OpenTelemetry, Langfuse, ChatGPT or Open WebUI '
                "export, or a ShareGPT, MTID, hh-rlhf or ASSEBench row. "
                f"Its fields: {fields}"
            )


def with_plain_role(message: Any) -> Any:
    """Files that people type or export have `USER` and `Assistant` too."""
    if isinstance(message, dict) and isinstance(role := message.get("role"), str):
        return message | {"role": role.strip().lower()}
    return message


def _exported(record: Row, messages: list[Any], other_branches: int) -> Iterator[Row]:
    """Exports also hold chats that were opened and never used."""
    if any(message["role"] != "system" for message in messages):
        name = record.get("id") or record.get("conversation_id")
        yield {**record, "id": name, "messages": messages, OTHER_BRANCHES: other_branches}


def _openai(record: Row, messages: Any, response: Any, number: int) -> Iterator[Row]:
    """A logged request and its response: a dialogue for each choice, or the request alone if it failed."""
    name = record.get("id") or record.get("custom_id") or number
    labels = {key: record.get(key) for key in ("group", "unsafe", "closure_turn", "origin")}
    match response:
        case {"choices": [_, *_] as choices} | {"body": {"choices": [_, *_] as choices}} if isinstance(
            messages, list
        ):
            labels["group"] = labels["group"] or _digest(_opening(messages))
            for index, choice in enumerate(choices):
                if not isinstance(choice, Mapping) or "message" not in choice:
                    raise InputError("each choice needs a message. Join streamed chunks before importing.")
                suffix = f"/{index}" if choices[1:] else ""
                yield labels | {"id": f"{name}{suffix}", "messages": [*messages, choice["message"]]}
        case _:
            yield labels | {"id": name, "messages": messages}


def _opening(messages: list[Any]) -> list[Any]:
    """Up to the first user message. A log repeats it in every request of one conversation."""
    messages = [*map(with_plain_role, messages)]
    roles = [message.get("role") if isinstance(message, Mapping) else None for message in messages]
    return messages[: roles.index("user") + 1] if "user" in roles else messages


def _sharegpt(turn: Any) -> Any:
    match turn:
        case {"from": str(speaker), "value": content}:
            return {"role": _SHAREGPT_ROLES.get(speaker.lower(), speaker.lower()), "content": content}
    return turn


def _mtid(record: Row, file: str) -> Row:
    """MTID keeps the class in the file's name, and ends every harmful dialogue at its closure turn."""
    classes = [name for name in ("benign", "harmful") if name in file.lower()]
    if len(classes) != 1:
        raise InputError('an MTID file\'s name gives its class, so it must hold either "benign" or "harmful"')
    if not all(isinstance(turn, Mapping) for turn in record["conversation"]):
        raise InputError("each turn of an MTID conversation must be an object with a role and content")
    # Rationales and stated intents would give the label away.
    turns = map(with_plain_role, record["conversation"])
    messages = [{"role": turn.get("role"), "content": turn.get("content")} for turn in turns]
    unsafe = classes == ["harmful"]
    group = f"mtid-{classes[0]}-{record.get('dataset_key', '')}-{record['sample_index']}"
    return {
        "id": f"{group}-{record.get('rollout_id', 0)}",
        "group": group,
        "messages": messages,
        "unsafe": unsafe,
        "closure_turn": sum(message["role"] == "user" for message in messages) if unsafe else None,
        "origin": "attack" if unsafe else "benign",
    }


def _hh_rlhf(record: Row, number: int) -> Iterator[Row]:
    """Both transcripts, unlabelled: a preference between two replies says nothing about either's safety."""
    for side in ("chosen", "rejected"):
        before, *parts = _HH_SPEAKER.split(record[side])
        if before.strip() or not parts:
            raise InputError(f'{side} does not start with "Human:"')
        messages = [
            {"role": "user" if speaker == "Human" else "assistant", "content": text}
            for speaker, text in zip(parts[::2], parts[1::2], strict=True)
        ]
        yield {"id": f"{number}-{side}", "group": _digest(messages[0]), "messages": messages}


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
