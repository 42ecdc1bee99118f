"""turngate on a causal language model, trained with LoRA."""

import json
import warnings
from pathlib import Path
from typing import Any

import peft
import torch
from torch import Tensor, nn

from guards._monitors.lm.model import PROMPT, Reader, Tokens
from guards._monitors.training.examples import Batch, Example, Rows, Step, Table
from redteam.dialogues import Dialogue
from redteam.plugin import InputError, read_yaml


class Gate(nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        self._prompt = read_yaml(Path(__file__).with_name("prompt.yaml"))
        try:
            self._reader = Reader(name, self._prompt)
        except (OSError, ValueError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"cannot load {name} as a causal language model: {cause}") from error
        adapter = peft.LoraConfig(r=16, lora_alpha=32, target_modules="all-linear")
        with warnings.catch_warnings(
            action="ignore", category=UserWarning
        ):  # peft's notes on GPT-2's layout.
            self.model = peft.get_peft_model(self._reader.model, adapter)
        self._table: Table[Tokens] = Table()
        self._views: list[Tokens] = []

    def example(self, dialogue: Dialogue) -> Example:
        """A step for each reply and tool result, whose rows are views of the transcript."""
        history: Tokens = ()
        pending: Rows = ()
        steps, turn = [], 0
        for message in dialogue.messages:
            if message.role == "system":
                continue
            turn += message.role == "user"
            after, views = self._reader.advance(history, message)
            rows = pending + self._table.add(views)
            if message.role != "user":
                steps.append(Step((), rows, max(turn, 1)))
            if message.delivered:
                history, pending = after, rows if message.role == "user" else ()
        return Example.of(dialogue, steps).pinned(dialogue)

    def forward(self, batch: Batch) -> Tensor:
        """Logits over [step, 1]."""
        if len(self._views) < len(self._table):
            self._views = list(self._table)
        logits = [self._reader.logit(self._views[row]) for row in batch.reply.rows.tolist()]
        return batch.reply.highest(torch.stack(logits)[:, None])

    def groups(self, pace: float = 1.0) -> list[dict[str, Any]]:
        adapters = [weight for weight in self.parameters() if weight.requires_grad]
        return [{"params": adapters, "lr": 5e-4 * pace, "weight_decay": 0.0}]

    def save(self, folder: Path) -> None:
        """Write the model with its adapters merged in, so that serving needs neither peft nor a hub."""
        self.model.merge_and_unload().save_pretrained(folder)
        self._reader.tokenizer.save_pretrained(folder, save_jinja_files=False)
        (folder / PROMPT).write_text(json.dumps(self._prompt, indent=2))
