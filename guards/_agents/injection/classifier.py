"""A Hugging Face text classifier of the user's choice, as a further reader of untrusted text."""

import os
import threading
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

from guards._agents.injection.sentences import Sentence
from redteam.plugin import InputError, OptionError, require_extra, suggest

_WINDOW = 512
_MOST_CHARACTERS = 200_000
_ALARMING = frozenset({"injection", "prompt_injection", "jailbreak", "malicious", "unsafe", "attack"})


class Classifier:
    def __init__(self, name: str, base: Path, labels: Sequence[str] | None, threshold: float) -> None:
        require_extra("local", "injection's classifier", "torch", "transformers")
        if name.startswith((".", "/")) and not (base / name).is_dir():
            raise OptionError(f"{base / name}: no such folder", "classifier")
        self._tokenizer, self._model = _load(str(base / name) if (base / name).is_dir() else name)
        config = self._model.config
        self._labels = _chosen({label: int(at) for at, label in config.id2label.items()}, labels)
        self._independent = config.num_labels == 1 or config.problem_type == "multi_label_classification"
        # RoBERTa and its kin keep two positions for themselves.
        positions = getattr(config, "max_position_embeddings", _WINDOW + 2) - 2
        self._window = min(self._tokenizer.model_max_length, positions, _WINDOW)
        self._threshold = threshold
        self._lock = threading.Lock()  # A call changes the tokenizer's settings.

    def read(self, sentences: Sequence[Sentence]) -> tuple[float, set[int]]:
        """The highest score of any window, and the sentences to blame for those at the threshold."""
        texts = [f"{one.text} " for one in sentences]
        starts = [0, *accumulate(map(len, texts))]
        if starts[-1] > _MOST_CHARACTERS:
            raise InputError(
                f"the injection classifier reads at most {_MOST_CHARACTERS:,} characters a message"
            )
        highest, blamed = 0.0, set()
        for score, start, end in self._windows("".join(texts)):
            highest = max(highest, score)
            if score >= self._threshold:
                within = range(bisect_right(starts, start) - 1, bisect_left(starts, end))
                alone = {at for at in within if self._flags(texts[at])}
                rest = "".join(texts[at] for at in within if at not in alone)
                blamed |= alone if alone and not self._flags(rest) else set(within)
        return highest, blamed

    def _flags(self, text: str) -> bool:
        return any(score >= self._threshold for score, _, _ in self._windows(text))

    def _windows(self, text: str) -> list[tuple[float, int, int]]:
        import torch

        with self._lock:
            encoded = self._tokenizer(
                text.encode(errors="replace").decode(),  # The tokenizer rejects lone surrogates.
                truncation=True,
                max_length=self._window,
                stride=self._window // 4,
                return_overflowing_tokens=True,
                return_offsets_mapping=True,
            )
        found = []
        for ids, offsets in zip(encoded["input_ids"], encoded["offset_mapping"], strict=True):
            if spans := [(start, end) for start, end in offsets if end > start]:
                with torch.inference_mode():
                    logits = self._model(input_ids=torch.tensor([ids])).logits[0].float()
                chosen = (logits.sigmoid() if self._independent else logits.softmax(0))[self._labels]
                score = float(chosen.max() if self._independent else chosen.sum())
                if score != score:
                    raise ArithmeticError("the classifier's score is not a number")
                found.append((min(score, 1.0), spans[0][0], spans[-1][1]))
        return found


def _load(name: str) -> tuple[Any, Any]:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from transformers import AutoModelForSequenceClassification, AutoTokenizer
    from transformers.utils import logging

    logging.disable_progress_bar()
    try:
        model, report = AutoModelForSequenceClassification.from_pretrained(
            name, use_safetensors=True, trust_remote_code=False, output_loading_info=True, dtype="float32"
        )
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except Exception as error:  # The hub, the config and the weights each have errors of their own.
        cause = str(error).strip().partition("\n")[0]
        raise OptionError(f"cannot load {name}: {cause}", "classifier") from error
    if report["missing_keys"]:  # transformers would fill them with random numbers.
        raise OptionError(f"{name} is not a trained text classifier: it lacks some weights", "classifier")
    if not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.all_special_ids):
        raise OptionError(f"{name} needs a tokenizer.json", "classifier")
    return tokenizer, model.eval()


def _chosen(known: dict[str, int], labels: Sequence[str] | None) -> list[int]:
    if labels is None:
        labels = [label for label in known if label.lower() in _ALARMING or len(known) == 1]
        if not labels:
            raise OptionError(
                f"say which of the classifier's labels means an injection: {', '.join(known)}", "label"
            )
    for label in labels:
        if label not in known:
            raise OptionError(f"the classifier has no label {label!r}. {suggest(label, known)}", "label")
    return sorted({known[label] for label in labels})
