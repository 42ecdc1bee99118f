"""Reads an upstream response, plain or streamed."""

from typing import Any

from guards._serving.core.dialect import Dialect
from guards._serving.core.wire import MB, bad_reply, parse
from redteam.plugin import EventReader, InputError

MAX_REPLY = 64 * MB


class UpstreamResponse:
    """An upstream response, fed in as its bytes arrive."""

    def __init__(self, status: int, content_type: str, dialect: Dialect) -> None:
        self.status = status
        self.content_type = content_type
        self._events = EventReader(content_type)
        self.streamed = status < 300 and self._events.streamed
        self.assembler = dialect.assembler()
        self.body = bytearray()  # of a plain response
        self._size = 0
        self.done = False

    def feed(self, data: bytes) -> bool:
        """Returns whether the stream has said that it is done."""
        self._size += len(data)
        if self._size > MAX_REPLY:
            raise bad_reply(f"it is larger than the limit of {MAX_REPLY // MB} MB")
        if self.streamed:
            self._read(self._events.feed(data))
        else:
            self.body += data
        return self.done

    def reply(self) -> dict[str, Any]:
        """The whole reply, or an object with an `error` if that is how the upstream ended it."""
        if not self.streamed:
            return _parsed(bytes(self.body))
        self._read(self._events.close())
        reply = self.assembler.reply()
        if reply.get("error"):
            return {"error": reply["error"]}
        if not self.assembler.finished and (not self.done or self.assembler.last_events):
            raise bad_reply("the stream ended early")
        return reply

    def _read(self, payloads: list[str]) -> None:
        last = self.assembler.last_events
        for payload in filter(None, map(str.strip, payloads)):
            if payload == "[DONE]":
                self.done = True
            elif not self.done:
                try:
                    self.assembler.add(event := _parsed(payload.encode()))
                except InputError as error:
                    raise bad_reply(str(error)) from error
                if last and event.get("type") in last:
                    self.done = True


def _parsed(data: bytes) -> dict[str, Any]:
    try:
        return parse(data)
    except ValueError as error:
        raise bad_reply(f"it is {error}") from error
