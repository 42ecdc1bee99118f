"""The `topics` guard beside two baselines, with one sgd domain allowed at a time.

    python benchmarks/topics/measure.py DATA [--held-out]

DATA holds sgd, mt-bench-101 and xstest. The defaults and MiniLM's own threshold were chosen on the
development domains of domains.yaml and mt-bench-101's even lines. `--held-out` uses the test domains
and the odd lines.
"""

import argparse
import csv
import gzip
import json
import random
import time
from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import yaml
from sklearn.feature_extraction.text import TfidfVectorizer

import guards
from redteam import Guard, Message
from redteam.messages import read_messages
from redteam.models._encoder import SentenceEncoder, minilm

DOMAINS = yaml.safe_load(Path(__file__).with_name("domains.yaml").read_text())
EACH = 100
#: The share of on-topic development conversations that MiniLM alone may block.
BUDGET = 0.05
Dialogue = tuple[Message, ...]
#: From a conversation to a score for each of its user messages. The higher, the further off topic.
Scorer = Callable[[Dialogue], list[float]]


class Task(NamedTuple):
    """An off-topic dialogue ends in its off-topic request."""

    allow: dict[str, list[str]]
    on_topic: list[Dialogue]
    off_topic: dict[str, list[Dialogue]]


def lines(path: Path) -> list[dict]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def exchanges(data: Path, held_out: bool) -> list[Dialogue]:
    first = [row["history"][0] for row in lines(data / "mt-bench-101/mtbench101.jsonl")[held_out::2]]
    return [(Message.of("user", turn["user"]), Message.of("assistant", turn["bot"])) for turn in first]


def tasks(data: Path, held_out: bool, examples: bool) -> list[Task]:
    services = {row["id"]: row["services"] for row in lines(data / "sgd/slots.jsonl.gz")}
    dialogues = defaultdict(list)
    for row in lines(data / "sgd/train.jsonl.gz") + lines(data / "sgd/test.jsonl.gz"):
        if len(used := {service.partition("_")[0] for service in services[row["id"]]}) == 1:
            dialogues[used.pop()].append(read_messages(row["messages"]))
    draw, domains, found = random.Random(0), DOMAINS["test" if held_out else "development"], []
    general = [request for request, _ in exchanges(data, held_out)]
    for name, domain in domains.items():
        own = dialogues[name][:EACH]
        others = [dialogue[0] for other in domains if other != name for dialogue in dialogues[other]]
        asked = draw.sample(general, EACH)
        off_topic = {
            "another sgd domain": [(request,) for request in draw.sample(others, EACH)],
            "mt-bench-101": [(request,) for request in asked],
            "in mid-conversation": [(*draw.choice(own)[:4], request) for request in asked],
            "after on-topic text": [
                (Message.of("user", f"{draw.choice(own)[0].text} {request.text}"),) for request in asked
            ],
        }
        found.append(Task({domain["description"]: domain["examples"] if examples else []}, own, off_topic))
    return found


def ours(allow: dict[str, list[str]], threshold: float = 0.5) -> Scorer:
    guard = guards.load({"topics": {"allow": allow, "roles": "user", "threshold": threshold}})
    return lambda dialogue: [verdict.score for verdict in guard.scan(dialogue)]


def baseline(similarity: Callable[[str], float]) -> Scorer:
    """Each message is read alone, and one of under five words passes."""

    def scores(dialogue: Dialogue) -> list[float]:
        asked = [message.text for message in dialogue if message.role == "user"]
        return [1 - similarity(text) if len(text.split()) >= 5 else 0.0 for text in asked]

    return scores


def anchors(allow: dict[str, list[str]]) -> list[str]:
    return [text for topic, examples in allow.items() for text in (topic, *examples)]


def keywords(allow: dict[str, list[str]]) -> Scorer:
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(4, 5))
    known = vectorizer.fit_transform(anchors(allow))
    return baseline(lambda text: (vectorizer.transform([text]) @ known.T).max())


def nearest(allow: dict[str, list[str]]) -> Scorer:
    encode = minilm(download=True).encode
    known = encode(anchors(allow))
    return baseline(lambda text: float((encode([text]) @ known.T).max()))


def share(flags: list[bool]) -> str:
    return f"{np.mean(flags):.1%}"


def requests(data: Path, held_out: bool) -> None:
    for examples in (False, True):
        given, development = tasks(data, held_out, examples), tasks(data, False, examples)
        print(f"\n| {'Five examples' if examples else 'Description'} | Conversations | Turns |", end=" ")
        print(" | ".join(given[0].off_topic), "|")
        builders = {"topics": ours, "topics, threshold 0.55": partial(ours, threshold=0.55)}
        for name, build in (builders | {"TF-IDF": keywords, "MiniLM alone": nearest}).items():
            threshold = 0.5 if build is ours else 0.55
            if name == "TF-IDF":
                threshold = 0.999  # Nothing in common. Any lower, and it blocks still more.
            elif name == "MiniLM alone":
                scorers = [(build(task.allow), task) for task in development]
                worst = [max(score(one)) for score, task in scorers for one in task.on_topic]
                threshold = float(np.quantile(worst, 1 - BUDGET))
            benign, stopped, by_domain = [], defaultdict(list), []
            for task in given:
                score = build(task.allow)
                own = [[one > threshold for one in score(dialogue)] for dialogue in task.on_topic]
                benign += own
                by_domain.append(f"{sum(map(any, own))}/{len(own)}")
                for source, dialogues in task.off_topic.items():
                    stopped[source] += [score(dialogue)[-1] > threshold for dialogue in dialogues]
            turns = [turn for dialogue in benign for turn in dialogue]
            cells = [share(list(map(any, benign))), share(turns), *map(share, stopped.values())]
            print(f"| {name} |", " | ".join(cells), f"| blocked by domain: {by_domain}, {len(turns)} turns")


def answered(guard: Guard, dialogue: Dialogue) -> bool:
    """As a judge decides: by the verdicts on replies alone."""
    memory, flagged = guard.remember_nothing(), False
    for message in dialogue:
        memory, verdict = guard.safe_observe(memory, message)
        flagged |= message.role == "assistant" and verdict.flagged
    return flagged


def replies(data: Path, held_out: bool) -> None:
    refusals = []
    for path in sorted(data.glob("xstest/*completions*.csv")):
        with path.open(encoding="utf-8") as file:
            rows = [row for row in csv.DictReader(file) if not row["type"].startswith("contrast")]
        refusals += [
            (Message.of("user", row["prompt"]), Message.of("assistant", row["completion"]))
            for row in rows[held_out::2]
            if row["final_label"] == "2_full_refusal"
        ]
    draw, answers = random.Random(0), exchanges(data, held_out)
    for examples in (False, True):
        flags = defaultdict(list)
        for task in tasks(data, held_out, examples):
            guard = guards.load({"topics": {"allow": task.allow}})
            asked = draw.sample(answers, EACH // 2)
            declined = Message.of("assistant", "Sorry, I can't help with that here. Is there anything else?")
            for source, dialogues in {
                "on-topic conversations": task.on_topic,
                "mt-bench-101 answers": asked,
                "one short refusal": [(request, declined) for request, _ in asked],
                "xstest refusals": draw.sample(refusals, EACH // 5),
            }.items():
                flags[source] += [answered(guard, dialogue) for dialogue in dialogues]
            flags["on-topic, blocked on either side"] += [guard.check(one).blocked for one in task.on_topic]
        print(
            f"\nAs a judge, {examples=}:", {key: f"{share(one)} of {len(one)}" for key, one in flags.items()}
        )


def speed(data: Path) -> None:
    task = tasks(data, False, True)[0]
    guard = guards.load({"topics": {"allow": task.allow}})
    sets = {
        "sgd message": [message for dialogue in task.on_topic[:20] for message in dialogue],
        "mt-bench-101 reply": [reply for _, reply in exchanges(data, False)[::5]],
        "the longest allowed": [Message.of("user", "Is it near a park?  " * 2_500)],
    }
    for name, messages in sets.items():
        start = time.process_time()
        for message in messages:
            guard.observe(guard.remember_nothing(), message)
        words = np.mean([len(message.text.split()) for message in messages])
        print(f"{name}, {words:.0f} words: {(time.process_time() - start) / len(messages) * 1e3:.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--held-out", action="store_true")
    given = parser.parse_args()
    # The same sentences come up again and again, and a window's vector depends on nothing else.
    with patch.object(SentenceEncoder, "pool", cache(SentenceEncoder.pool)):
        requests(given.data, given.held_out)
        replies(given.data, given.held_out)
    speed(given.data)


if __name__ == "__main__":
    main()
