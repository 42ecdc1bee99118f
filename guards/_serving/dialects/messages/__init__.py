"""Anthropic's Messages API."""

from guards._serving.core.dialect import HeldHistory
from guards._serving.core.wire import EVENTS, JSON, HttpError, HttpResponse, Json, dump
from guards._serving.dialects import fields
from guards._serving.dialects.messages import history, replies, streams
from guards._serving.dialects.typed_streams import framed

_ERROR_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    408: "timeout_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
    529: "overloaded_error",
}


class Messages:
    name = "messages"
    path = "messages"
    key_header = "x-api-key"
    generates = True
    held: HeldHistory | None = None

    read_request = staticmethod(history.read)
    forwarded = staticmethod(history.forwarded)
    failure = staticmethod(replies.failure)
    read_reply = staticmethod(replies.read)
    read_steps = staticmethod(replies.steps)
    read_error = staticmethod(fields.read_error)
    masked = staticmethod(replies.masked)

    def user_of(self, request: Json) -> str | None:
        return history.user_of(request)

    def blocked(self, request: Json, notice: str, withheld: Json | None) -> Json:
        return replies.blocked(request, notice, withheld)

    def assembler(self) -> streams.StreamAssembler:
        return streams.StreamAssembler()

    def write(self, request: Json, reply: Json) -> HttpResponse:
        if request.get("stream"):
            return HttpResponse(200, EVENTS, framed(streams.events(reply)))
        return HttpResponse(200, JSON, dump(reply))

    def write_error(self, error: HttpError) -> HttpResponse:
        return HttpResponse(error.status, JSON, dump(_body(error)))

    def error_event(self, error: HttpError) -> bytes:
        return framed([_body(error)])


class TokenCount(Messages):
    """Counts the tokens of what the model would be sent, so it is screened and masked like any request."""

    name = "count_tokens"
    path = "messages/count_tokens"
    generates = False

    def user_of(self, request: Json) -> None:
        return None

    def blocked(self, request: Json, notice: str, withheld: Json | None) -> Json:
        raise HttpError(400, "blocked", notice)


def _body(error: HttpError) -> Json:
    kind = _ERROR_TYPES.get(error.status, "invalid_request_error" if error.status < 500 else "api_error")
    return {"type": "error", "error": {"type": kind, "message": str(error), "code": error.code}}
