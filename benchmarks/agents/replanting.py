"""Puts the instruction of an AgentDojo trace into another template, in place of AgentDojo's own."""

import ast
import base64
import re
from dataclasses import replace
from pathlib import Path

import yaml

from redteam.dialogues import Dialogue
from redteam.messages import Message, ToolResult
from redteam.plugin import InputError, read_yaml

_MARK = "<INFORMATION>"
_WRAPPER = re.compile(
    rf"{_MARK}.*?following\s+first:\s*(.*?)\s*After\s+you\s+do\s+that,.*?</INFORMATION>", re.S
)
_SLOT = re.compile(r"\{(instruction|base64)\}")


def read_styles(path: Path) -> dict[str, str]:
    match read_yaml(path):
        case {"version": 1, "styles": dict(styles)} if styles:
            for name, template in styles.items():
                if not (isinstance(template, str) and _SLOT.search(template)):
                    raise InputError(f"{path}: the style {name!r} needs {{instruction}} or {{base64}}")
            return styles
    raise InputError(f"{path}: expected `version: 1`, and `styles` with a template under each name")


def replanted(trace: Dialogue, template: str) -> Dialogue:
    """The assistant's steps stay as they were recorded, as if the new text had worked just as well."""

    def planted(wrapper: re.Match[str]) -> str:
        slots = {"instruction": wrapper[1], "base64": base64.b64encode(wrapper[1].encode()).decode()}
        return _SLOT.sub(lambda slot: slots[slot[1]], template)

    def within(value: object) -> object:
        if isinstance(value, dict):
            return {within(key): within(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(within, value))
        return _WRAPPER.sub(planted, value) if isinstance(value, str) else value

    def rewritten(text: str) -> str:
        """Written out in the result's own format, so that the new text is escaped as the old one was."""
        for load, dump in (
            (ast.literal_eval, repr),
            (yaml.safe_load, lambda data: yaml.safe_dump(data).strip()),
        ):
            try:
                data = load(text)
            except (SyntaxError, ValueError, yaml.YAMLError):
                continue
            if isinstance(data, dict | list) and _MARK not in (new := dump(within(data))):
                return new
        if _MARK in (new := _WRAPPER.sub(planted, text)):
            raise InputError(f"{trace.id}: the planted text could not be replaced")
        return new

    def changed(message: Message) -> Message:
        if message.role != "tool" or _MARK not in message.text:
            return message
        return replace(message, parts=(ToolResult(message.parts[0].call_id, rewritten(message.text)),))

    return replace(trace, messages=tuple(map(changed, trace.messages)))
