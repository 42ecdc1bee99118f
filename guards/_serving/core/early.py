"""Early release: streams the text that has passed so far, a fixed distance behind the model."""

from guards._serving.core.dialect import Assembler
from guards._serving.core.exchange import Exchange
from guards._serving.core.responses import UpstreamResponse
from guards._serving.core.wire import HttpError
from redteam import Message

_MIN_STEP = 32


class EarlyRelease:
    def __init__(self, exchange: Exchange, lag: int) -> None:
        self._exchange = exchange
        self._lag = lag
        self._due = lag + 1
        self._stopped = False
        self._released = 0

    async def ready(self, assembler: Assembler) -> bytes:
        """The events that may go out now. After a doubt, the rest waits for the verdict on the whole."""
        if self._stopped or assembler.characters < self._due:
            return b""
        # Each check reads the reply from its start, so growing steps keep the total work linear.
        self._due = assembler.characters + max(_MIN_STEP, assembler.characters // 16)
        reply = assembler.reply()
        try:
            messages = self._exchange.dialect.read_reply(reply)
        except HttpError:  # Such as a tool call whose name is still to come.
            return b""
        self._stopped = not await self._exchange.turn.passes(messages)
        if self._stopped:
            return b""
        self._released = max(len(message.text) for message in messages) - self._lag
        return assembler.release(reply, self._lag)

    async def rest(self, upstream: UpstreamResponse) -> bytes:
        """The end of a stream that has begun: the remaining text, or the notice."""
        exchange, reply = self._exchange, upstream.reply()
        if exchange.dialect.failure(reply):
            raise HttpError(502, "upstream_error", "the upstream ended the stream with an error")
        whole = exchange.dialect.read_reply(reply)
        reply = await exchange.review(reply)
        if not exchange.turn.blocked and not all(map(self._starts_alike, whole, exchange.turn.replies)):
            exchange.block("reply")  # What is to be masked has begun to go out.
            reply = exchange.notice(reply)
        reply = upstream.assembler.continued(reply, blocked=exchange.turn.blocked)
        events = upstream.assembler.closing(exchange.asked, reply)
        await exchange.remember(reply)
        return events

    def _starts_alike(self, whole: Message, delivered: Message) -> bool:
        return whole.text[: self._released] == delivered.text[: self._released]
