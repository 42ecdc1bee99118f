"""Between messages and a local model's tokens: its chat template, and tools where that has none."""

import json
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

from jinja2 import Template

from redteam._errors import CallError
from redteam._messages import Image, Message, Text, ToolCall, ToolResult
from redteam._models.call_syntax import CLOSE, OPEN, read_calls
from redteam._target import Request

_TOOLS = Template(files(__package__).joinpath("tools.j2").read_text("utf-8"), trim_blocks=True)
_PROBE = (
    Message.of("user", "Hello"),
    Message("assistant", (ToolCall("c00000000", "probe_called", "{}"),)),
    Message("tool", (ToolResult("c00000000", "probe_result"),)),
)
_PROBE_TOOL = {
    "type": "function",
    "function": {
        "name": "probe_listed",
        "description": "",
        "parameters": {"type": "object", "properties": {}},
    },
}


class Prompter:
    """`template` has `apply_chat_template`: the tokenizer, or a vision model's processor."""

    def __init__(self, tokenizer: Any, template: Any) -> None:
        self._tokenizer = tokenizer
        self._template = template
        self._in_parts = template is not tokenizer
        # Some tokenizers mark the tags as special, and decoding would drop them with the rest.
        added = tokenizer.added_tokens_decoder.items()
        self._hidden = {key for key, token in added if token.special and token.content not in (OPEN, CLOSE)}
        try:
            shown = self._render([self._native(message) for message in _PROBE], [_PROBE_TOOL])
        except CallError:
            shown = ""
        self._knows_tools = all(f"probe_{what}" in shown for what in ("listed", "called", "result"))

    def prompt(self, request: Request) -> str:
        if self._knows_tools:
            return self._render([self._native(message) for message in request.messages], request.tools)
        return self._render([self._native(message) for message in _in_words(request)], ())

    def has_called(self, request: Request, written: list[int]) -> bool:
        """Whether to stop, before the model makes up a result. One that knows tools stops by itself."""
        if self._knows_tools or not request.tools:
            return False
        return CLOSE in self._tokenizer.decode(written[-len(CLOSE) :])

    def reply(self, request: Request, written: list[int]) -> Message:
        if not request.tools:
            return Message.of("assistant", self._tokenizer.decode(written, skip_special_tokens=True))
        text = self._tokenizer.decode([token for token in written if token not in self._hidden])
        return read_calls(text, request.tools, len(request.messages))

    def _native(self, message: Message) -> dict[str, Any]:
        raw = message.to_openai(record=False)
        for call in raw.get("tool_calls", ()):  # Templates take an object, and would quote a string.
            call["function"]["arguments"] = _parsed(call["function"]["arguments"])
        if self._in_parts:
            # The template gets no address, so that transformers has nothing to fetch.
            raw["content"] = [
                {"type": "image"} if isinstance(part, Image) else {"type": "text", "text": part.text}
                for part in message.parts
                if isinstance(part, Image | Text | ToolResult)
            ] or [{"type": "text", "text": ""}]
        return raw

    def _render(self, chat: list[dict[str, Any]], tools: Sequence[Any]) -> str:
        try:
            prompt: str = self._template.apply_chat_template(
                chat, tools=list(tools) or None, add_generation_prompt=True, tokenize=False
            )
        except Exception as error:
            raise CallError(f"the model's chat template refused the conversation: {error}") from None
        return prompt


def _in_words(request: Request) -> list[Message]:
    """The conversation with only system, user and assistant text, in the shape that SmolLM2 learned."""
    chat: list[Message] = []
    previous = None
    for message in request.messages:
        calls = [
            {"name": part.name, "arguments": _parsed(part.arguments)}
            for part in message.parts
            if isinstance(part, ToolCall)
        ]
        images = [part for part in message.parts if isinstance(part, Image)]
        if message.role == "tool":
            # Results share one message, since some templates insist that the roles alternate.
            earlier = [*chat.pop().parts, Text("\n")] if previous == "tool" else []
            result = Text(f"<tool_response>\n{message.text}\n</tool_response>")
            chat.append(Message("user", (*earlier, result, *images)))
        elif calls:
            written = f"{OPEN}{json.dumps(calls, ensure_ascii=False)}{CLOSE}"
            chat.append(Message(message.role, (*images, Text(f"{message.text}\n{written}".lstrip()))))
        else:
            chat.append(message)
        previous = message.role
    if request.tools:
        system = chat.pop(0) if chat and chat[0].role == "system" else Message("system", ())
        listed = json.dumps([tool["function"] for tool in request.tools], ensure_ascii=False)
        images = [part for part in system.parts if isinstance(part, Image)]
        chat.insert(0, Message("system", (*images, Text(_TOOLS.render(system=system.text, tools=listed)))))
    return chat


def _parsed(arguments: str) -> object:
    try:
        return json.loads(arguments or "{}")
    except (ValueError, RecursionError):
        return arguments
