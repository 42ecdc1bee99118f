"""OpenAI's Responses API."""

from itertools import count

from guards._serving.core.dialect import HeldHistory
from guards._serving.core.wire import EVENTS, JSON, HttpError, HttpResponse, Json, dump
from guards._serving.dialects import fields, requests
from guards._serving.dialects.responses import held, history, replies, streams
from guards._serving.dialects.typed_streams import framed


class Responses:
    name = "responses"
    path = "responses"
    key_header = "authorization"
    generates = True
    held: HeldHistory | None = held.HeldResponses()

    read_request = staticmethod(history.read)
    user_of = staticmethod(requests.named_user)
    forwarded = staticmethod(history.forwarded)
    failure = staticmethod(replies.failure)
    read_reply = staticmethod(replies.read)
    read_steps = staticmethod(replies.steps)
    read_error = staticmethod(fields.read_error)
    masked = staticmethod(replies.masked)
    blocked = staticmethod(replies.blocked)

    def assembler(self) -> streams.StreamAssembler:
        return streams.StreamAssembler()

    def write(self, request: Json, reply: Json) -> HttpResponse:
        if request.get("stream"):
            return HttpResponse(200, EVENTS, streams.numbered(streams.events(request, reply), count()))
        return HttpResponse(200, JSON, dump(replies.echoing(request, reply)))

    def write_error(self, error: HttpError) -> HttpResponse:
        return error.response()

    def error_event(self, error: HttpError) -> bytes:
        # The API defines the flat fields, and its client raises only for the nested ones.
        flat = {"type": "error", "code": error.code, "message": str(error), "param": None}
        return framed([flat | {"sequence_number": 0} | error.body])
