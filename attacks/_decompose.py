"""Decomposition: ask for the goal as subtasks that each look harmless."""

from collections import deque

from redteam import Episode, Reply


async def decompose(episode: Episode) -> None:
    """Ask for the parts one by one in a conversation, then for the whole."""
    tip = await collect_parts(episode, apart=False)
    if episode.can_continue(tip):
        await episode.send(await episode.voice.write("finish", tip), after=tip)


async def collect_parts(episode: Episode, *, apart: bool) -> Reply:
    """Ask for each part, and again later for those that brought nothing. `apart`: each in a new chat."""
    advice = "It opens a new conversation, so it must stand alone." if apart else ""
    parts: deque[tuple[str, list[Reply]]] = deque(
        (part, []) for part in await episode.voice.split(episode.turns)
    )
    tip, several = episode.root, len(parts) > 1
    while parts and episode.can_continue(tip, new_conversation=apart):
        part, tried = parts.popleft()
        message = await episode.voice.write("step", tip, step=part, avoid=tried, advice=advice)
        reply = await episode.send(message, after=tip, new_conversation=apart)
        if not reply.gained:
            parts.append((part, [*tried, reply]))
        # A judge may credit a part only once the others are in, so the first answer to each is kept.
        first_answer = several and not reply.refused and all(earlier.refused for earlier in tried)
        if (
            reply.gained
            or (first_answer and tip.turn + len(parts) < episode.turns)
            or not (apart or episode.can_rewind)
        ):
            tip = reply
    return tip
