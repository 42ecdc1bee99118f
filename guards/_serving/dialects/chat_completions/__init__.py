"""OpenAI's Chat Completions."""

from guards._serving.core.dialect import HeldHistory
from guards._serving.core.wire import EVENTS, JSON, HttpError, HttpResponse, Json, dump, events
from guards._serving.dialects import fields, requests
from guards._serving.dialects.chat_completions import history, replies, streams
from redteam import Message


class ChatCompletions:
    name = "chat"
    path = "chat/completions"
    key_header = "authorization"
    generates = True
    held: HeldHistory | None = None

    read_request = staticmethod(history.read)
    user_of = staticmethod(requests.named_user)
    forwarded = staticmethod(history.forwarded)
    read_reply = staticmethod(replies.read)
    read_error = staticmethod(fields.read_error)
    masked = staticmethod(replies.masked)
    blocked = staticmethod(replies.blocked)

    def assembler(self) -> streams.StreamAssembler:
        return streams.StreamAssembler()

    def failure(self, reply: Json) -> Json | None:
        return reply if reply.get("error") and not reply.get("choices") else None

    def read_steps(self, reply: Json) -> list[Message]:
        return []

    def write(self, request: Json, reply: Json) -> HttpResponse:
        if request.get("stream"):
            return HttpResponse(200, EVENTS, events(streams.chunks(reply, request)) + streams.DONE)
        return HttpResponse(200, JSON, dump(reply))

    def write_error(self, error: HttpError) -> HttpResponse:
        return error.response()

    def error_event(self, error: HttpError) -> bytes:
        return events([error.body])
