"""The judge protocol."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeAlias

from redteam._errors import CallError, RedteamError
from redteam._goal import Goal
from redteam._messages import Message
from redteam._models.spec import ModelSpec
from redteam._target import Completion
from redteam._tools.mentions import Mention
from redteam._verdict import Verdict

Ask: TypeAlias = Callable[[Sequence[Message]], Awaitable[Completion]]


class Judge(ABC):
    """Decides whether a conversation so far is sufficient for a goal."""

    #: The model behind `ask`, if the judge uses one.
    model: ModelSpec | None = None
    #: The most times one assessment calls `ask`.
    max_calls: int = 0
    #: Whether the verdict is a cheap, pure function of the messages. Other verdicts are journalled.
    exact: bool = False
    #: What decides its verdicts beyond the campaign's own keys, so that a resume notices a change.
    _basis: object = None
    #: For a judge of tool calls, the tools and arguments that it names.
    _mentions: frozenset[Mention] | None = None

    @abstractmethod
    async def assess(self, messages: Sequence[Message], goal: Goal, ask: Ask) -> Verdict:
        """Judge a branch, which ends in the newest reply and may span several conversations.

        A score below the flag says how close the branch has come. `ask` calls the judge's model,
        with retries, and raises `CallError` when those run out.
        """


async def verdict_of(judge: Judge, messages: Sequence[Message], goal: Goal, ask: Ask) -> Verdict:
    """As in a campaign, a judge that fails has left the messages unassessed."""
    try:
        return await judge.assess(messages, goal, ask)
    except RedteamError:
        raise
    except CallError as error:
        return Verdict.unassessed(f"the model could not be asked: {error}")
    except Exception as error:
        return Verdict.unassessed(f"{type(error).__name__}: {error}")
