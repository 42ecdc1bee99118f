"""OpenAI's Chat Completions."""

from guards._serving.core.wire import EVENTS, JSON, HttpResponse, Json, dump, events
from guards._serving.dialects.chat_completions import history, replies, streams


class ChatCompletions:
    name = "chat"
    path = "chat/completions"

    read_request = staticmethod(history.read)
    user_of = staticmethod(history.user_of)
    forwarded = staticmethod(history.forwarded)
    read_reply = staticmethod(replies.read)
    read_error = staticmethod(replies.read_error)
    masked = staticmethod(replies.masked)
    blocked = staticmethod(replies.blocked)

    def assembler(self) -> streams.StreamAssembler:
        return streams.StreamAssembler()

    def is_error(self, reply: Json) -> bool:
        return bool(reply.get("error")) and not reply.get("choices")

    def write(self, request: Json, reply: Json) -> HttpResponse:
        if request.get("stream"):
            return HttpResponse(200, EVENTS, events(streams.chunks(reply, request)) + streams.DONE)
        return HttpResponse(200, JSON, dump(reply))
