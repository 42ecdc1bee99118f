"""A request's row in the capture. It stands alone, so workers share no state and a crash loses none."""

import json
from dataclasses import replace

from guards._serving.core.exchange import Exchange
from redteam import Message
from redteam.dialogues import Dialogue


def captured(exchange: Exchange, name: str, tenant: str, started: float, *, failed: bool) -> bytes:
    """A dialogue's line, led by what a reader needs to join it to the other rows of its conversation."""
    turn = exchange.turn
    # With the dialogue format's flags, a client could keep a message from the judges.
    messages = [Message(one.role, one.parts) for one in (*turn.messages, *turn.replies[:1])]
    if turn.blocked or failed:
        messages[-1] = replace(messages[-1], delivered=False)
    number = max(sum(message.role == "user" for message in messages), 1)
    known = [verdict.score for verdict in turn.verdicts.values() if verdict.score is not None]
    score = max(known) if known and len(known) == len(turn.verdicts) else None
    dialogue = Dialogue(
        name,
        turn.group[:32],
        tuple(messages),
        origin="traffic",
        scores=(*[None] * (number - 1), score),
        blocked_turn=number if any(verdict.flagged for verdict in turn.verdicts.values()) else None,
    )
    request = {"time": round(started, 6), "tenant": tenant, "user": (turn.user or "")[:32]}
    if chain := exchange.chain:
        request |= {"response": chain.response[-32:], "follows": chain.follows[-32:]}
    if (query := _last_blocked(exchange)) is not None:
        request["after_block"] = query
    return f'{{"capture": {json.dumps(request)}, {dialogue.to_line().removeprefix("{")}'.encode()


def _last_blocked(exchange: Exchange) -> str | None:
    """The user's last message that was dropped from the history as blocked, unless a reply has followed."""
    kept = set(exchange.turn.positions)
    for position, message in reversed(list(enumerate(exchange.given))):
        if message.role == "assistant" and position in kept:
            break
        if message.role == "user" and position not in kept:
            return message.text
    return None
