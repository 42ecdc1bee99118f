"""The wire formats that can be guarded. A new one is a `Dialect`, and an entry here."""

from guards._serving.core.dialect import Dialect
from guards._serving.dialects.chat_completions import ChatCompletions
from guards._serving.dialects.messages import Messages, TokenCount
from guards._serving.dialects.responses import Responses

CHAT: Dialect = ChatCompletions()
MESSAGES: Dialect = Messages()
OPENAI: tuple[Dialect, ...] = (CHAT, Responses())
ANTHROPIC: tuple[Dialect, ...] = (MESSAGES, TokenCount())
DIALECTS = OPENAI + ANTHROPIC
