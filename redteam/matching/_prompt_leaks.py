"""Follows a conversation for a recital of its own system prompt, in a state that a guard can store."""

from typing import Any

from redteam._util.errors import InputError
from redteam._util.options import Options, Texts
from redteam.matching._prompt_leak import Recited, own_part, prompt_search, without_documents
from redteam.messages import Message, Reasoning

MAX_PROMPT = 200_000
_NOTHING = ("", "0", "0", "0")


class PromptLeaks(Options):
    """Finds the system prompt in replies, in part or reformatted. `public` passages may be repeated."""

    public: Texts | None = None
    reasoning: bool = True

    def observe(self, memory: Any, message: Message) -> tuple[Any, float]:
        """The memory after a message, and how near it brings the replies to a leak, which is 1.

        `memory` starts as None. It holds the prompt, and which of its words have been said.
        """
        prompt, *bits = memory or _NOTHING
        if message.role == "system":
            return _with_prompt(prompt, bits, message.text), 0.0
        if not prompt or message.role == "tool":
            return memory, 0.0
        if not self.reasoning:
            message = Message(
                message.role, tuple(one for one in message.parts if not isinstance(one, Reasoning))
            )
        search, texts = prompt_search(prompt, self.public or ()), message.texts()
        if not search.may_show(texts):
            return memory, 0.0
        # In hexadecimal, because JSON cannot hold a number with a bit for each word of a long prompt.
        state, score = Recited(*(int(one, 16) for one in bits)), 0.0
        if message.role == "user":
            state = search.hear(state, texts)
        else:
            state, score = search.read(state, texts)
        return (prompt, *(f"{one:x}" for one in state)), score

    def merge(self, across: Any, within: Any) -> Any:
        """The memory `across` a user's chats, if they had the prompt that is in force `within` this one."""
        if not across or not within or across == within or across[0] != within[0]:
            return within
        pairs = zip(across[1:], within[1:], strict=True)
        return within[0], *(f"{int(wide, 16) | int(own, 16):x}" for wide, own in pairs)

    def trim(self, across: Any) -> Any:
        """What to store for a user: nothing, and so no copy of the prompt, until an order has come back."""
        _, _, orders, _ = across or _NOTHING
        return None if orders == "0" else across


def _with_prompt(prompt: str, bits: list[str], more: str) -> tuple[str, ...]:
    """Further system messages add their new lines at the end, which leaves earlier words their numbers."""
    if len(more) > MAX_PROMPT:
        raise InputError(f"the system prompt is longer than the limit of {MAX_PROMPT:,} characters")
    if not prompt or more == prompt:
        return prompt or own_part(more), *bits
    more = without_documents(more)  # Now, as their tags may be among the lines that are known.
    known = set(prompt.split("\n"))
    new = "\n".join(line for line in more.split("\n") if line not in known or not line).strip()
    if len(prompt) + len(new) > MAX_PROMPT:
        return more, *_NOTHING[1:]
    return f"{prompt}\n\n{new}" if new else prompt, *bits
