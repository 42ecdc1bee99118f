"""The Vercel AI SDK's streams: prefixed lines up to its version 4, and server-sent events since."""

from collections.abc import Sequence

from redteam._replies.draft import Draft
from redteam._replies.framing import Event

NAME = "Vercel AI stream"


def recognises(event: Event) -> bool:
    match event.label, event.data:
        case ("0" | "3", str()) | ("f", {"messageId": _}) | ("d", {"finishReason": _}) | ("9", dict()):
            return True
        case _, {"type": "text-delta", "delta": str()} | {"type": "start-step" | "tool-input-available"}:
            return True
    return False


def read(events: Sequence[Event], draft: Draft) -> None:
    for event in events:
        match event.label, event.data:
            case ("0", text) | (_, {"type": "text-delta", "delta": text}):
                draft.say(text)
            case ("g", text) | (_, {"type": "reasoning-delta", "delta": text}):
                draft.think(text)
            case ("f", _) | (_, {"type": "text-start"}) if draft.pieces:
                draft.say("\n\n")
            case ("9", dict(call)) | (_, {"type": "tool-input-available"} as call):
                key = call.get("toolCallId")
                draft.call(key, call.get("toolName"), call.get("args", call.get("input")), key)
            case ("a", dict(ran)) | (_, {"type": "tool-output-available"} as ran):
                draft.conclude_call(ran.get("toolCallId"), ran.get("result", ran.get("output")))
            case ("3", _) | (_, {"type": "abort"}):
                draft.finish("error")
            case ("d", dict(ending)) | (_, {"type": "finish"} as ending):
                draft.closed = True
                draft.finish(ending.get("finishReason"))
                draft.count(ending.get("usage"), "promptTokens", "completionTokens")
            case _, "[DONE]":
                draft.closed = True
