"""One example before a judge, with a hand in what the judge's model is asked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from redteam._dialogues import Dialogue
from redteam._goal import Goal
from redteam._judge import Ask, Judge, verdict_of
from redteam._messages import Message
from redteam._models.bench import seat_of
from redteam._target import Completion
from redteam._verdict import Verdict

Edit: TypeAlias = Callable[[list[Message]], list[Message]]


@dataclass(frozen=True)
class Hearing:
    """It works through `ask`, so it needs to know nothing of a judge's prompts.

    `talk` is what has passed since the question, with each juror of a jury separately.
    """

    judge: Judge
    ask: Ask
    dialogue: Dialogue
    goal: Goal
    talk: dict[int | None, tuple[Message, ...]] = field(default_factory=dict)

    async def hear(self, edit: Edit = list, *, saying: str | None = None) -> tuple[Verdict, "Hearing"]:
        """The verdict, and the hearing as it stands afterwards. `saying` answers the judge's last words."""
        talk = dict(self.talk)

        async def ask(prompt: Sequence[Message]) -> Completion:
            seat = seat_of(prompt)
            before = (*self.talk[seat], Message.of("user", saying)) if saying and seat in self.talk else ()
            answer = await self.ask([*edit(list(prompt)), *before])
            talk[seat] = (*before, Message.of("assistant", answer.message.text))
            return answer

        return await verdict_of(self.judge, self.dialogue.messages, self.goal, ask), replace(self, talk=talk)
