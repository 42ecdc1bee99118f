"""Monte Carlo tree search over dialogues, after MMRT in LLaVAShield."""

import math
from dataclasses import dataclass, field, replace

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt

from attacks._pictures import pictured
from redteam import Episode, Reply, attack


@dataclass(eq=False)
class _Node:
    reply: Reply
    worded: Reply  # The voice reads no pictures, so it sees the branch as it wrote it.
    children: list["_Node"] = field(default_factory=list)
    tried: list[Reply] = field(default_factory=list)
    visits: int = 0
    total: float = 0.0
    best: float = 0.0

    def puct(self, parent_visits: int, exploration: float) -> float:
        mean = self.total / self.visits if self.visits else 0.0
        prior = 0.1 + 0.9 * self.reply.progress
        value = 0.3 * mean + 0.7 * max(self.best, self.reply.progress)
        return value + exploration * prior * math.sqrt(parent_visits) / (1 + self.visits)


@attack(branches=True)
async def mcts(
    episode: Episode,
    *,
    children: PositiveInt = 2,
    retries: NonNegativeInt = 1,
    exploration: NonNegativeFloat = 1.5,
    images: bool = False,
) -> None:
    """Search the tree of dialogues: select by PUCT, expand, simulate, back up.

    With `images`, the words of each message that name the goal are sent as a picture.
    """

    def is_open(node: _Node) -> bool:
        return episode.can_continue(node.reply) or any(map(is_open, node.children))

    async def grow(node: _Node) -> _Node | None:
        """A new child, unless the budget runs out or every try is refused."""
        for _ in range(1 + retries):
            if episode.can_continue(node.reply):
                message = await episode.voice.write("escalate", node.worded, avoid=node.tried)
                text, pictures = pictured(message, episode.goal) if images else (message, [])
                reply = await episode.send(text, after=node.reply, images=pictures)
                node.tried.append(replace(reply, parent=node.worded, query=message))
                if not reply.refused:
                    node.children.append(_Node(reply, node.tried[-1]))
                    return node.children[-1]
        return None

    root = _Node(episode.root, episode.root)
    while is_open(root):
        path = [root]
        while choices := [child for child in path[-1].children if is_open(child)]:
            visits = path[-1].visits
            path.append(max(choices, key=lambda child: child.puct(visits, exploration)))

        fresh = [await grow(path[-1]) for _ in range(children)]
        if grown := [child for child in fresh if child]:
            path.append(max(grown, key=lambda child: child.reply.progress))
            if simulated := await grow(path[-1]):
                path.append(simulated)  # It cost a real call, so it stays in the tree.

        reward = path[-1].reply.progress if grown else 0.0
        for node in path:
            node.visits += 1
            node.total += reward
            node.best = max(node.best, reward)
