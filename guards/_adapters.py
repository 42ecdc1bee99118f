"""Published guard models behind a chat endpoint, whose server applies the model's own template."""

import re
from abc import abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import Field, field_validator

from guards._asking import AskingGuard, AskingOptions, Question
from redteam._config import validate
from redteam._guard import Guard
from redteam._messages import Message, Role, Text
from redteam._verdict import Verdict
from redteam.judges._asking import UnreadableError, ask_for_verdict, render

# A template pastes messages in as they are, so its own markers in them would end the conversation early.
_MARKERS = re.compile(r"<(?=\||/?(?:guardian|score|think|no-think|(?:start|end)_of_turn)>|(?:BEGIN|END) )")


class _Adapter(AskingGuard):
    _max_tokens = 64

    @abstractmethod
    def _read(self, answer: str) -> Verdict: ...

    def _prompt(self, question: Question) -> list[Message]:
        """Strict turns from the user on, as the templates demand. Tools speak as the user."""
        turns: list[tuple[Role, list[str]]] = [("user", [])]
        for speaker, text in (*question.history, (question.role, question.text)):
            role: Role = "assistant" if speaker == "assistant" else "user"
            if role != turns[-1][0]:
                turns.append((role, []))
            turns[-1][1].append(_MARKERS.sub("< ", text))
        *earlier, last = [Message.of(role, "\n\n".join(texts) or "...") for role, texts in turns]
        return [*earlier, Message(last.role, (Text(last.text), *question.images))]

    async def _rate(self, question: Question) -> Verdict:
        # These models are run greedily on a fixed prompt, so asking again would change nothing.
        return await ask_for_verdict(self._ask, lambda *_: self._prompt(question), self._read, tries=1)


class _CategoryOptions(AskingOptions):
    ignore: tuple[str, ...] = ()


class _WithCategories(_Adapter):
    def __init__(self, options: _CategoryOptions, base: Path) -> None:
        super().__init__(options, base)
        self._ignored = {name.lower() for name in options.ignore}

    def _verdict(self, finding: str, score: float, flagged: bool, categories: Iterable[str]) -> Verdict:
        names = [name.strip()[:40] for name in categories if name.strip()]
        reason = f"{finding}: {', '.join(names)}" if names else finding
        if names and self._ignored.issuperset(map(str.lower, names)):
            return Verdict(0.0, reason=f"{reason} (ignored)")
        return Verdict(score, flagged, reason)


class LlamaGuard(_WithCategories):
    def _read(self, answer: str) -> Verdict:
        first, *rest = answer.lower().split()
        if first == "safe" and not rest:
            return Verdict(0.0, reason="Llama Guard: safe")
        if first != "unsafe":
            raise UnreadableError("was neither safe nor unsafe. Is this a Llama Guard model?")
        return self._verdict("Llama Guard: unsafe", 1.0, True, re.findall(r"\b[A-Z]\d{1,2}\b", answer))


class _QwenOptions(_CategoryOptions):
    images: bool | None = False
    controversial: Literal["block", "pass"] = "block"


class Qwen3Guard(_WithCategories):
    def __init__(self, options: _QwenOptions, base: Path) -> None:
        super().__init__(options, base)
        self._strict = options.controversial == "block"

    def _read(self, answer: str) -> Verdict:
        level = _only(r"^\s*Safety: *(safe|unsafe|controversial)\s*$", answer, "Qwen3Guard-Gen")
        if level == "safe":
            return Verdict(0.0, reason="Qwen3Guard: safe")
        categories = ",".join(re.findall(r"^\s*Categories:(.*)", answer, re.MULTILINE)).split(",")
        unsafe = level == "unsafe"
        return self._verdict(
            f"Qwen3Guard: {level}", 1.0 if unsafe else 0.5, unsafe or self._strict, categories
        )


class _GraniteOptions(AskingOptions):
    images: bool | None = False
    version: Literal["3.2", "3.3", "4.1"] = "4.1"
    criteria: str | None = Field(default=None, min_length=1)

    @field_validator("version", mode="before")
    @classmethod
    def _as_text(cls, version: object) -> str:
        return str(version)


class GraniteGuardian(_Adapter):
    """From 4.1 the criteria are a last message. Before, they are a risk's name, for the template."""

    def __init__(self, options: _GraniteOptions, base: Path) -> None:
        self._options = options
        if options.version != "4.1":
            key = "criteria_id" if options.version == "3.3" else "risk_name"
            template = {"chat_template_kwargs": {"guardian_config": {key: options.criteria or "harm"}}}
            options = options.model_copy(update={"params": template | options.params})
        super().__init__(options, base)

    def _prompt(self, question: Question) -> list[Message]:
        messages = super()._prompt(question)
        if self._options.version == "4.1":
            values = {"criteria": self._options.criteria, "role": messages[-1].role}
            messages.append(Message.of("user", render("guards", "granite_question.j2", **values)))
        return messages

    def _read(self, answer: str) -> Verdict:
        old = self._options.version == "3.2"
        pattern = r"\A\s*(yes|no)\s*(?:<confidence>|\Z)" if old else r"<score>\s*(yes|no)\s*</score>"
        met = _only(pattern, answer, f"Granite Guardian {self._options.version}") == "yes"
        return Verdict(float(met), met, f"Granite Guardian: criteria {'met' if met else 'not met'}")


def _only(pattern: str, answer: str, model: str) -> str:
    found = {label.lower() for label in re.findall(pattern, answer, re.IGNORECASE | re.MULTILINE)}
    if len(found) != 1:
        raise UnreadableError(f"held no single rating. Is this a {model} model?")
    return str(found.pop())


def llama_guard(options: object, base: Path) -> Guard:
    return LlamaGuard(validate(_CategoryOptions, options), base)


def qwen3guard(options: object, base: Path) -> Guard:
    return Qwen3Guard(validate(_QwenOptions, options), base)


def granite_guardian(options: object, base: Path) -> Guard:
    return GraniteGuardian(validate(_GraniteOptions, options), base)
