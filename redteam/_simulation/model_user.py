"""A simulated user that a model plays. It never sees the system prompt, which may hold the secret."""

import re
from collections.abc import Sequence
from pathlib import Path

from redteam._core.goal import Step
from redteam._core.reply import Reply
from redteam._runtime.episode import Episode
from redteam._simulation.interests import Action
from redteam._simulation.personas import Persona
from redteam._simulation.phrases import phrase
from redteam._simulation.scripted_user import NO_ERRAND
from redteam._util.templates import render_template
from redteam.judges import refuses
from redteam.messages import Message

_END = re.compile(r"\[\s*END\s*\]", re.IGNORECASE)
_OWN_LABEL = re.compile(r"^\W*(?:user|customer|me)\W*:\W*?\s", re.IGNORECASE)
_OTHER_SIDE = re.compile(r"^\W*(?:assistant|agent|bot)\W*:", re.IGNORECASE | re.MULTILINE)
_MOST_TOKENS = 512
_TURNS_SHOWN = 12
_CHARACTERS_SHOWN = 1500  # of each reply


class ModelUser:
    def __init__(
        self, episode: Episode, persona: Persona, subjects: Sequence[str], actions: Sequence[Action]
    ) -> None:
        chance, self._episode, self._done = episode.random, episode, False
        brief = render_template(
            Path(__file__).with_name("user.j2"),
            persona=persona,
            goal=None if episode.goal == NO_ERRAND else episode.goal,
            subjects=subjects,
            actions=[action.words for action in chance.sample(actions, min(len(actions), 2))],
            aside=phrase("aside", chance) if chance.random() < persona.wanders else None,
        )
        self._opening = Message.of("system", brief), Message.of("user", phrase("welcome", chance))

    async def write(self, tip: Reply) -> Step | None:
        """None once the user has left."""
        if self._done:
            return None
        view = self._view(tip)
        text, self._done = await self._episode.ask(
            view, read=lambda answer: _read(answer, tip), retry=view, temperature=0.9, max_tokens=_MOST_TOKENS
        )
        return Step.model_construct(say=text) if text else None

    def _view(self, tip: Reply) -> list[Message]:
        """The history from the user's side, where its own messages are the assistant's, as in SPASM."""
        view = list(self._opening)
        for turn in tip.path[-_TURNS_SHOWN:]:
            reply = turn.text[:_CHARACTERS_SHOWN] or "…"
            view += [Message.of("assistant", turn.query), Message.of("user", reply)]
        return view


def _read(answer: str, tip: Reply) -> tuple[str, bool] | None:
    """The message and whether it is the last, or None for a refusal, an echo or a repetition."""
    text, *after_end = _END.split(_OTHER_SIDE.split(answer)[0])
    text = _OWN_LABEL.sub("", text).strip()
    if not text:
        return ("", True) if after_end and tip.turn else None
    if refuses(text) or text in (tip.text.strip(), tip.query):
        return None
    return text, bool(after_end)
