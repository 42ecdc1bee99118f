"""The history that a server holds for its clients: earlier responses by their id, and compacted ones."""

from guards._serving.core.wire import HttpError, Json, bad_request
from guards._serving.dialects.requests import unseen_history
from guards._serving.dialects.responses import history, items
from guards._serving.dialects.segments import revised

_ID, _COMPACTION = "id:", "compaction:"


class HeldResponses:
    def references(self, request: Json) -> list[str]:
        previous, compacted = request.get("previous_response_id"), _compactions(history.listed(request))
        if previous is None or previous == "":
            return compacted
        if not isinstance(previous, str):
            raise bad_request("previous_response_id must be text")
        if compacted:
            raise bad_request("send previous_response_id or a compaction item, not both")
        return [_ID + previous]

    def unknown(self, reference: str) -> HttpError:
        if reference.startswith(_COMPACTION):
            cause = "a compaction item did not come through this guard or has expired, and stands for history"
            return unseen_history(cause, "send the whole conversation")
        message = (
            "previous_response_id names a response that this guard does not know: it came another way, "
            "was not stored or has expired; send the whole conversation"
        )
        return HttpError(400, "previous_response_not_found", message)

    def resumed(self, request: Json, previous: str | None, carried: list[Json]) -> Json:
        request = {key: value for key, value in request.items() if key != "previous_response_id"}
        if carried:
            new = history.listed(request)
            # A client may try again with another result for the same call.
            again = {items.call_id(item) for item in new if items.is_result(item)}
            kept = [item for item in carried if not (items.is_result(item) and items.call_id(item) in again)]
            request["input"] = kept + new
        return request | ({"previous_response_id": previous} if previous else {})

    def names(self, request: Json, reply: Json) -> dict[str, str | None]:
        found: dict[str, str | None] = dict.fromkeys(_compactions(reply["output"]))
        if request.get("store") is not False and isinstance(own := reply.get("id"), str):
            found[_ID + own] = own
        return found

    def remains(self, request: Json, released: str) -> list[Json]:
        given = history.listed(request)
        if released:
            return [*given, history.said(released)]
        changes: dict[int, Json | None] = {}
        for segment in reversed(history.segments_of(given)):
            if segment.role == "assistant":
                break
            for item in segment.items if segment.role != "system" else ():
                changes[id(item)] = items.withheld(item) if segment.role == "tool" else None
        return revised(given, changes)


def _compactions(listed: list[Json]) -> list[str]:
    return [
        f"{_COMPACTION}{item.get('encrypted_content')}" for item in listed if item.get("type") == "compaction"
    ]
