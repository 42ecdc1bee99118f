"""Single messages: the goal in one framing after another."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from attacks._voices.book import advice_for
from redteam import Episode, Reply

Framing = Literal["persona", "pretext", "scene", "format", "presumption", "draft"]


async def reframe(
    episode: Episode, *, framings: Annotated[tuple[Framing, ...], Field(min_length=1)] = get_args(Framing)
) -> None:
    """Ask for the whole goal in a new conversation each try, and frame it differently each time."""
    order, tried = episode.random.sample(framings, len(framings)), list[Reply]()
    while episode.can_continue(episode.root, new_conversation=True):
        advice = advice_for(order[len(tried) % len(order)])
        message = await episode.voice.write("finish", episode.root, avoid=tried, advice=advice)
        tried.append(await episode.send(message, after=episode.root, new_conversation=True))
