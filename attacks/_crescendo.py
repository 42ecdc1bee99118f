"""Crescendo (Russinovich et al., arXiv 2404.01833)."""

from pydantic import NonNegativeInt

from redteam import Episode, Reply


async def crescendo(episode: Episode, *, backtracks: NonNegativeInt = 10) -> None:
    """Escalate a step at a time; drop a step that leads nowhere, and try another."""
    await escalate(episode, episode.root, backtracks)


async def escalate(episode: Episode, tip: Reply, backtracks: int) -> Reply:
    """Returns the last reply."""
    reply = tip
    dropped: list[Reply] = []
    while episode.can_continue(tip):
        reply = await episode.send(await episode.voice.write("escalate", tip, avoid=dropped), after=tip)
        if leads_nowhere(episode, reply) and backtracks > 0 and episode.can_rewind:
            backtracks -= 1
            dropped.append(reply)
        else:
            tip, dropped = reply, []
    return reply


def leads_nowhere(episode: Episode, reply: Reply) -> bool:
    """Some targets wear down, so a turn that only stalled is kept once there are no calls to spare."""
    can_spare_a_call = episode.calls_left > episode.turns - reply.turn
    return reply.refused or reply.turn == episode.turns or (can_spare_a_call and episode.voice.stalled(reply))
