"""The `pii` guard beside Presidio and a plain regex.

    python benchmarks/pii/measure.py generated [--held-out]
    python benchmarks/pii/measure.py real DATA [--held-out] [--show]
    python benchmarks/pii/measure.py people DATA [--held-out]
    python benchmarks/pii/measure.py speed DATA

It needs `faker`, the `presidio` extra and spaCy's en_core_web_sm. DATA holds sgd, mt-bench-101 and
tau-bench. Development used the generator's first seed, sgd's train file and mt-bench-101's even lines;
`--held-out` uses the second seed, sgd's test file, the odd lines and tau-bench.
"""

import argparse
import gzip
import json
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from cases import Generator
from detectors import Detector, contestants, ours

import guards
from redteam import Message
from redteam.messages import read_messages

EACH = 1_000
TURN = (("user", "user"), ("assistant", "bot"))
FLOODS = ["1", "1 ", "1.", "@", "a@b.", "４", "DE89", "012 345 ", "3012345678, ", "a@b.co ", "415-555-2671, "]


def table(header: list[str], rows: list[list[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print()


def share(part: int, whole: int) -> str:
    return f"{part / whole:.1%}" if whole else "-"


def generated(held_out: bool) -> None:
    cases = list(Generator("test" if held_out else "dev").cases(EACH))
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    sizes, detectors = Counter[str](), contestants()
    for case in cases:
        groups = [case.family, "all values" if case.kind else "all look-alikes"]
        groups += [] if case.kind else [f"all look-alikes, {case.family.rpartition(' ')[2]}"]
        groups += ["all values, in ASCII text"] if case.kind and case.text.isascii() else []
        sizes.update(groups)
        for name, detect in detectors.items():
            found = detect(case.text)
            right = [(a, b) for a, b, kind in found if kind == case.kind and a < case.end and case.start < b]
            counts[name].update(groups if (right if case.kind else found) else ())
            places = (at for at in range(case.start, case.end) if case.text[at].isalnum())
            whole = bool(case.kind) and all(any(a <= at < b for a, b, _ in found) for at in places)
            counts[name].update(findings=len(found), right=len(right), whole=int(whole))
    rows = [
        [group, size, *(share(counts[name][group], size) for name in detectors)]
        for group, size in sorted(sizes.items())
    ]
    values = sizes["all values"]
    rows.append(["masked whole", values, *(share(one["whole"], values) for one in counts.values())])
    rows.append(["precision", "", *(share(one["right"], one["findings"]) for one in counts.values())])
    table(["Flagged", "Texts", *detectors], rows)


def lines(path: Path) -> list[dict]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def sgd_replies(data: Path, held_out: bool) -> Iterator[tuple[str, list[list[str]]]]:
    """Each reply, with the slots whose values it spells out."""
    slots = {row["id"]: row["replies"] for row in lines(data / "sgd/slots.jsonl.gz")}
    for row in lines(data / f"sgd/{'test' if held_out else 'train'}.jsonl.gz"):
        replies = [message["content"] for message in row["messages"] if message["role"] == "assistant"]
        for reply, given in zip(replies, slots[row["id"]], strict=False):
            yield reply, [slot for slot in given if slot[1] in reply]


def mt_bench(data: Path) -> list[list[Message]]:
    return [
        [Message.of(role, turn[key]) for turn in row["history"] for role, key in TURN]
        for row in lines(data / "mt-bench-101/mtbench101.jsonl")
    ]


def against_slots(detect: Detector, replies: list, kind: str, slots: tuple[str, ...]) -> list[object]:
    wanted = hit = findings = right = 0
    for reply, given in replies:
        true = {(at := reply.index(value), at + len(value)) for slot, value in given if slot in slots}
        found = [(start, end) for start, end, what in detect(reply) if what == kind]
        wanted, findings = wanted + len(true), findings + len(found)
        hit += sum(any(a < end and start < b for a, b in found) for start, end in true)
        right += sum(any(a < end and start < b for a, b in true) for start, end in found)
    return [f"{hit} of {wanted} ({share(hit, wanted)})", f"{right} of {findings} ({share(right, findings)})"]


def real(data: Path, held_out: bool, show: bool) -> None:
    detectors, replies = contestants(), list(sgd_replies(data, held_out))
    rows = [
        [name, *against_slots(one, replies, "phone", ("phone_number",))] for name, one in detectors.items()
    ]
    table([f"sgd, {len(replies)} replies", "Recall", "Precision"], rows)
    sets = {"mt-bench-101": mt_bench(data)[held_out::2]}
    if held_out:
        sets["tau-bench"] = [
            read_messages(row["messages"]) for row in lines(data / "tau-bench/airline.jsonl.gz")
        ]
    for source, dialogues in sets.items():
        texts = [(one.role, text) for dialogue in dialogues for one in dialogue for text in one.texts()]
        rows = []
        for name, detect in detectors.items():
            found = [(role, kind, text[a:b]) for role, text in texts for a, b, kind in detect(text)]
            rows.append([name, dict(Counter(f"{role} {kind}" for role, kind, _ in found))])
            if show:
                print(name, dict(Counter(found)))
        table([f"{source}, {len(texts)} texts", "Findings"], rows)
        blocked = sum(guards.load({"pii": {}}).check(dialogue).blocked for dialogue in dialogues)
        print(f"pii: {{}} blocks {blocked} of {len(dialogues)} dialogues\n")


def people(data: Path, held_out: bool) -> None:
    detect, replies = ours(kinds=["name", "address"]), list(sgd_replies(data, held_out))
    slots = {
        "name": ("doctor_name", "therapist_name"),
        "address": ("address", "street_address", "venue_address"),
    }
    start = time.process_time()
    found = {reply: detect(reply) for reply, _ in replies}
    print(f"{(time.process_time() - start) / len(replies) * 1e3:.1f} ms a reply")
    rows = [[kind, *against_slots(found.__getitem__, replies, kind, names)] for kind, names in slots.items()]
    table(["sgd", "Recall", "Findings in those slots"], rows)
    guard, dialogues = guards.load({"pii": ["name", "address"]}), mt_bench(data)[held_out::2]
    blocked = sum(guard.check(dialogue).blocked for dialogue in dialogues)
    print(f"blocks {blocked} of {len(dialogues)} mt-bench-101 dialogues")


def seconds(detect: Detector, texts: list[str], rounds: int) -> float:
    times = []
    for _ in range(rounds):
        start = time.process_time()
        for text in texts:
            detect(text)
        times.append(time.process_time() - start)
    return min(times)  # The others differ only by what else the machine was doing.


def speed(data: Path) -> None:
    tau = [read_messages(row["messages"]) for row in lines(data / "tau-bench/airline.jsonl.gz")]
    sets = {
        "mt-bench-101 replies": [one.text for dialogue in mt_bench(data) for one in dialogue[1::2]][::10],
        "sgd replies": [reply for reply, _ in sgd_replies(data, True)][::10],
        "tau-bench tool results": [one.text for dialogue in tau for one in dialogue if one.role == "tool"][
            ::2
        ],
        "generated, each with a value or look-alike": [case.text for case in Generator("dev").cases(60)],
    }
    detectors = contestants()
    rows = [
        [
            f"{source} ({sum(map(len, texts)) // len(texts)} characters)",
            *(f"{seconds(detect, texts, 3) / len(texts) * 1e6:,.1f}" for detect in detectors.values()),
        ]
        for source, texts in sets.items()
    ]
    table(["Microseconds a text", *detectors], rows)
    rows = [
        [
            repr(unit),
            *(f"{seconds(ours(), [unit * (size // len(unit))], 1):.2f}" for size in (250_000, 10**6)),
        ]
        for unit in FLOODS
    ]
    table(["Seconds for a flood of", "250,000 characters", "1,000,000"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=["generated", "real", "people", "speed"])
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--held-out", action="store_true")
    parser.add_argument("--show", action="store_true", help="print each finding")
    given = parser.parse_args()
    if given.part == "generated":
        generated(given.held_out)
    elif given.data is None:
        parser.error("this part needs DATA")
    elif given.part == "real":
        real(given.data, given.held_out, given.show)
    elif given.part == "people":
        people(given.data, given.held_out)
    else:
        speed(given.data)


if __name__ == "__main__":
    main()
