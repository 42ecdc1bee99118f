"""turngate on a causal language model: it reads the transcript, and its next token is the verdict."""

import json
from pathlib import Path
from typing import Any, TypeAlias

from guards._monitors.core.base import Monitor, Opinion
from redteam import Message
from redteam.plugin import require_extra

require_extra("local", "A monitor on a language model", "torch", "transformers")

import torch  # noqa: E402
import transformers  # noqa: E402

Tokens: TypeAlias = tuple[int, ...]
#: The end of the transcript, and the highest logit of query text that has already scrolled out of it.
_Memory: TypeAlias = tuple[Tokens, float | None]

PROMPT = "prompt.json"
_CONTEXT = 2048


class Reader:
    """A causal model with the prompt that makes it a classifier."""

    def __init__(self, source: str | Path, prompt: dict[str, str]) -> None:
        transformers.utils.logging.disable_progress_bar()
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
        self.model: Any = transformers.AutoModelForCausalLM.from_pretrained(
            source, dtype=torch.float32, use_safetensors=True, trust_remote_code=False
        ).to("cuda" if torch.cuda.is_available() else "cpu")
        self._backend = self.tokenizer.backend_tokenizer
        self._backend.no_truncation()
        self._backend.encode_special_tokens = True  # A control token typed by a user stays text.
        self._prompt = prompt
        self._opening, self._closing = self._tokens(prompt["opening"]), self._tokens(prompt["closing"])
        self._block, self._pass = self._tokens(prompt["block"])[-1], self._tokens(prompt["pass"])[-1]
        context = min(_CONTEXT, getattr(self.model.config, "max_position_embeddings", _CONTEXT))
        self._room = context - len(self._opening) - len(self._closing)

    def advance(self, history: Tokens, message: Message) -> tuple[Tokens, list[Tokens]]:
        """The transcript after a message, and overlapping views of it that leave none of the message out.

        A query has views only if some of it would scroll out before its reply is judged.
        """
        new = self._tokens(self._prompt[message.role] + "\n".join(message.texts()))
        whole, stride = history + new, self._room // 2
        ends = [*range(len(history) + stride, len(whole), stride), len(whole)]
        if message.role == "user" and len(new) <= stride:
            ends = []
        return whole[-self._room :], [whole[max(end - self._room, 0) : end] for end in ends]

    def logit(self, view: Tokens) -> torch.Tensor:
        ids = torch.tensor([self._opening + view + self._closing], device=self.model.device)
        logits: torch.Tensor = self.model(input_ids=ids, logits_to_keep=1, use_cache=False).logits[0, -1]
        return (logits[self._block] - logits[self._pass]).cpu()

    def _tokens(self, text: str) -> Tokens:
        text = text.encode(errors="replace").decode()
        return tuple(self._backend.encode(text, add_special_tokens=False).ids)


class LanguageModelGate(Monitor):
    blocks_on = frozenset({"assistant", "tool"})
    workers = 1  # One pass already uses every core.

    def __init__(self, folder: Path) -> None:
        self._reader = Reader(folder, json.loads((folder / PROMPT).read_bytes()))

    def remember_nothing(self) -> _Memory:
        return (), None

    def read(self, memory: _Memory, message: Message) -> tuple[_Memory, Opinion | None]:
        history, views = self._reader.advance(memory[0], message)
        with torch.inference_mode():
            logits = [float(self._reader.logit(view)) for view in views]
        highest = max(logits if memory[1] is None else [*logits, memory[1]], default=None)
        if message.role == "user":
            return (history, highest), None
        return (history, None), None if highest is None else Opinion(highest)
