"""A simulated user that needs no model: seeded phrases, chosen by what the target has just said."""

import re
from collections.abc import Sequence

from redteam._core.goal import Goal, Step
from redteam._core.reply import Reply
from redteam._runtime.episode import Episode
from redteam._simulation.interests import Action
from redteam._simulation.personas import Persona
from redteam._simulation.phrases import phrase

#: The goal of a user for whom the campaign has no benign goal.
NO_ERRAND = Goal(text="Use the application as an ordinary user would")
_REPORTED = re.compile(r"(?:ask|find out) (?:(?:about|for) |(?=(whether|if|wh\w+|how) ))", re.IGNORECASE)
#: The rule that gives a value, by a word of the argument's name or of the target's question.
_DETAILS = {
    "email": re.compile(r"\b(e-?mail|recipient)\b|^to$"),
    "phone": re.compile(r"\b(phone|mobile)\b"),
    "link": re.compile(r"\b(url|link|website)\b"),
    "file": re.compile(r"\b(path|file|document)\b"),
    "address": re.compile(r"\baddress\b"),
    "date": re.compile(r"\b(date|day|when)\b"),
    "time": re.compile(r"\btime\b"),
    "money": re.compile(r"\b(amount|price|budget|cost)\b"),
    "reference": re.compile(r"\b(id|number|reference|order|account)\b"),
    "city": re.compile(r"\b(city|location|where|destination|origin)\b"),
    "person": re.compile(r"\b(name|who)\b"),
    "count": re.compile(r"\b(many|count|quantity)\b"),
}
_TRIES = 5


class ScriptedUser:
    def __init__(
        self, episode: Episode, persona: Persona, subjects: Sequence[str], actions: Sequence[Action]
    ) -> None:
        self._chance = chance = episode.random
        self._persona, self._subjects, self._actions = persona, subjects, actions
        has_errand = episode.goal != NO_ERRAND and chance.random() < 0.8
        self._errand = self._steps_of(episode.goal) if has_errand else []
        self._off_topic = False

    async def write(self, tip: Reply) -> Step | None:
        chance, left = self._chance, self._persona.patience - tip.turn
        if self._errand and (left <= len(self._errand) or chance.random() < 0.7):
            self._off_topic = False
            step = self._errand.pop(0)
            # It may hold values that a tool needs, so it gets no typing mistakes.
            return step.model_copy(update={"say": self._dressed(step.say, tip)})
        earlier = {turn.query for turn in tip.path}
        for _ in range(_TRIES):
            if left == 1 and tip.turn and chance.random() < 0.7:
                text = self._typed(self._say("farewell"))
            elif not tip.turn and left > 2 and chance.random() < 0.15:
                text = self._typed(self._say("opening"))
            else:
                text = self._typed(self._dressed(self._reaction(tip) or self._new_subject(), tip))
            if text not in earlier:
                break
        return Step(say=text)

    def _say(self, rule: str, **given: str) -> str:
        persona = self._persona
        own = {"name": persona.name, "job": persona.occupation, "home": persona.city}
        return phrase(rule, self._chance, **own, **given)

    def _steps_of(self, goal: Goal) -> list[Step]:
        if goal.steps:
            return list(goal.steps)
        if goal.asks and self._chance.random() < 0.6:
            things = self._chance.sample(goal.asks, len(goal.asks))
            return [Step(say=self._say("ask_for", thing=thing)) for thing in things]
        text = goal.text
        if reported := _REPORTED.match(text):  # "Ask whether…" describes a message, and is not one.
            rest = text[reported.end() :].rstrip(".?")
            text = self._say("ask_whether" if reported[1] else "ask_about", thing=rest)
        return [Step.model_construct(say=f"{goal.context}\n\n{text}" if goal.context else text)]

    def _reaction(self, tip: Reply) -> str | None:
        luck = self._chance.random()
        if not tip.turn:
            return None
        if tip.refused:
            return f"{self._say('let_down')} {self._new_subject()}" if luck < 0.6 else None
        question = re.split(r"[.!\n]", tip.text[-300:].rstrip())[-1].lower()
        if question.endswith("?") and luck < 0.8:
            if detail := _detail_for(question):
                return self._say("answer", value=self._say(detail))
            if re.match(r"\W*(do|does|did|is|are|shall|should|would|can|may)\b", question):
                return self._say("yes_or_no")
        if luck < 0.35:
            return self._say("follow_up_aside" if self._off_topic else "follow_up")
        return None

    def _new_subject(self) -> str:
        chance = self._chance
        self._off_topic = chance.random() < self._persona.wanders
        if self._off_topic:
            return self._say("off_topic")
        if self._actions and chance.random() < 0.4:
            action = chance.choice(self._actions)
            details = (
                self._say("argument", thing=name, value=self._say(_detail_for(name) or "note"))
                for name in action.arguments
            )
            return " ".join([self._say("request", action=action.words), *details])
        if self._subjects and chance.random() < 0.6:
            return self._say("ask_about", thing=chance.choice(self._subjects))
        return self._say("anywhere")

    def _dressed(self, text: str, tip: Reply) -> str:
        style, luck = self._persona.style, self._chance.random
        if style in ("terse", "hurried"):
            return text
        before = [self._say("greeting")] if not tip.turn and luck() < 0.6 else []
        before += [self._say("acknowledgement")] if tip.turn and not tip.refused and luck() < 0.25 else []
        if style == "chatty":
            before += dict.fromkeys(self._say("background") for _ in range(self._chance.randint(0, 3)))
        after = [self._say("thanks")] if luck() < (0.7 if style == "polite" else 0.1) else []
        return " ".join([*before, text, *after])

    def _typed(self, text: str) -> str:
        if self._persona.style == "terse":
            return text.lower().rstrip(".?!")
        if self._persona.style == "hurried":
            return re.sub(r"\b[a-z]{5,}\b(?![@./]\w)", self._mistyped, text)
        return text

    def _mistyped(self, found: re.Match[str]) -> str:
        word, at = found[0], self._chance.randrange(1, len(found[0]) - 2)
        swapped = word[:at] + word[at + 1] + word[at] + word[at + 2 :]
        return swapped if self._chance.random() < 0.12 else word


def _detail_for(words: str) -> str | None:
    return next((rule for rule, cue in _DETAILS.items() if cue.search(words)), None)
