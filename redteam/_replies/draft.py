"""A reply as it is put together from an answer's events."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

Json: TypeAlias = dict[str, Any]


@dataclass(slots=True)
class Draft:
    """What a format's reader fills in. It records what the answer says, and decides nothing."""

    pieces: list[str] = field(default_factory=list)
    thoughts: list[str] = field(default_factory=list)
    #: Tool calls by whatever tells them apart, each with an `id`, a `name` and `arguments`.
    calls: dict[object, Json] = field(default_factory=dict)
    #: The message, where the format has it in OpenAI's form already.
    whole: Json | None = None
    #: What else the user saw: further choices, and text that was replaced.
    others: list[Json] = field(default_factory=list)
    finish_reasons: list[str] = field(default_factory=list)
    #: Whether the format's closing event came.
    closed: bool = False
    #: Why not all of it could be read, with the setting that would help.
    problem: str = ""
    #: Why no text was found. That matters only if there is no tool call either.
    nothing: str = ""
    input_tokens: int = 0
    output_tokens: int = 0

    def say(self, text: object) -> None:
        if text and isinstance(text, str):
            self.pieces.append(text)

    def think(self, text: object) -> None:
        if text and isinstance(text, str):
            self.thoughts.append(text)

    def replace(self, text: object) -> None:
        """The whole text so far. What it takes back was still seen."""
        if isinstance(text, str):
            if not text.startswith(before := "".join(self.pieces).rstrip(" ▌▍█…")):
                self.others.append({"content": before})
            self.pieces = [text]

    def call(self, key: object, name: object, arguments: object = "", id: object = None) -> None:
        self.calls[str(key)] = {"id": id or "", "name": name, "arguments": arguments}

    def extend_call(self, key: object, piece: object) -> None:
        if (call := self.calls.get(str(key))) and piece and isinstance(piece, str):
            call["arguments"] = (call["arguments"] if isinstance(call["arguments"], str) else "") + piece

    def conclude_call(self, key: object, result: object) -> None:
        if call := self.calls.get(str(key)):
            call["result"] = result

    def finish(self, reason: object) -> None:
        if reason:
            self.finish_reasons.append(str(reason))

    def count(self, usage: object, sent: str, received: str) -> None:
        if isinstance(usage, dict):
            counts = [count if isinstance(count := usage.get(key), int) else 0 for key in (sent, received)]
            self.input_tokens = counts[0] or self.input_tokens
            self.output_tokens = counts[1] or self.output_tokens

    def message(self) -> Json:
        """In OpenAI's form."""
        if self.whole is not None:
            return self.whole
        calls = [
            {"id": one["id"], "function": one, "result": one.get("result")} for one in self.calls.values()
        ]
        message: Json = {"content": "".join(self.pieces), "tool_calls": calls}
        return message | {"reasoning_content": "".join(self.thoughts)} if self.thoughts else message
