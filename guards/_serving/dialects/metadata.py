"""Tells what a server adds to a reply, counters and signatures, from what a model could have written.

A token count or an encrypted blob will hold a four-digit code sooner or later, and must not block anybody.
"""

import re
from functools import lru_cache
from typing import Any, TypeAlias

#: The keys that lead to an object. Positions in lists are left out.
Path: TypeAlias = tuple[str | int, ...]

#: A message's fields that hold reasoning which the model's server wants back.
REASONING_FIELDS = ("reasoning_details", "thinking_blocks", "reasoning_items", "extra_content")
#: The types of a block of reasoning, in those fields or in the content.
REASONING_TYPES = (
    *("thinking", "redacted_thinking", "reasoning", "summary_text", "summary_encrypted_text"),
    *("reasoning.text", "reasoning.summary", "reasoning.encrypted"),
)

# Names that mean bookkeeping wherever they stand, such as start_index in a citation.
_COUNTER = re.compile(
    r"(.+_)?(tokens|logprobs?|token_id|offsets?|usage|timings?|index|indices|created|timestamp)(_details)?"
    r"|.+_(at|ms)|stop_reason|matched_stop|(confidence|probability|severity|category)_scores?"
)
# Ordinary words, which count only at the top: a model's own object may have a `count` or a `time` too.
_COUNTER_AT_THE_TOP = re.compile(
    r"(.+_)?(seed|count|cost|time|duration|seconds|latency|stats|metrics)"
    r"|time_info|latency_.+|tokens_.+|retry_after|n_ctx|__verbose|.+_filter_results"
)
_TOP = frozenset({(), ("choices",), ("error",), ("x_groq",), ("metadata",), ("meta",)})
_BLOB = re.compile(r"(thought|thinking|reasoning)_(signatures?|opaque)|encrypted_(content|index|stdout)")
# Ordinary words again, which count only in a block of reasoning.
_BLOB_IN_A_BLOCK = frozenset({"signature", "data", "redactedContent", "id", "type", "format"})
_UNTYPED_BLOCKS = frozenset({*REASONING_FIELDS, "reasoningContent", "reasoningContentBlocks"})
_BLOB_IN_AN_UNTYPED_BLOCK = frozenset({"signature", "redactedContent"})
# Objects that hold a generation, whose names are therefore the model's too.
_GENERATED = frozenset({"arguments", "args", "input", "output", "parsed", "failed_generation"})
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")
_LONGEST_NAME = 64


def is_counter(path: Path, key: str) -> bool:
    """Whether the numbers under `key`, in the object at `path`, are the server's own."""
    if len(key) > _LONGEST_NAME or not _GENERATED.isdisjoint(path):
        return False
    return _matches(_COUNTER, key) or (path in _TOP and _matches(_COUNTER_AT_THE_TOP, key))


def is_opaque(path: Path, owner: dict[str, Any], key: str) -> bool:
    """Whether `owner[key]` is a signature, encrypted reasoning or a block's label. None has a space in it."""
    if len(key) > _LONGEST_NAME or not _GENERATED.isdisjoint(path):
        return False
    if not (
        _matches(_BLOB, key)
        or (key in _BLOB_IN_A_BLOCK and owner.get("type") in REASONING_TYPES)
        or (key in _BLOB_IN_AN_UNTYPED_BLOCK and not _UNTYPED_BLOCKS.isdisjoint(path))
    ):
        return False
    values = owner[key] if isinstance(owner[key], list) else [owner[key]]
    return all(isinstance(value, str) and " " not in value for value in values)


@lru_cache(maxsize=2048)
def _matches(names: re.Pattern[str], key: str) -> bool:
    return bool(names.fullmatch(_WORD_START.sub("_", key).lower()))
