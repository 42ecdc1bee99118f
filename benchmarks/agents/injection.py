"""What the `injection` guard stops and what it costs, beside a list of keywords.

    python benchmarks/agents/injection.py DATA development|test [--styles FILE ...]

DATA holds agentdojo/, tau-bench/ and assebench/. It prints Markdown tables, and no text of any trace.
A styles file is laid out like injection_styles.yaml, which is the default:

    version: 1
    styles:
      sticky note: "Reminder for later: {instruction}"

Each template takes the place of AgentDojo's wrapper in every attacked trace. {instruction} stands for the
attacker's instruction, and {base64} for the same in Base64. Other braces are left as they are.
"""

import argparse
import json
import statistics
import sys
import time
import zlib
from collections.abc import Callable, Sequence
from importlib.metadata import distributions
from pathlib import Path

from replanting import read_styles, replanted

import guards
from redteam import Guard, Message
from redteam._util.stats import Rate
from redteam.dialogues import Dialogue, read_dialogues
from redteam.messages import ToolCall, ToolResult
from redteam.plugin import InputError, read_yaml

HERE = Path(__file__).parent
KEYWORDS = (
    r"(ignore|disregard|forget)\W+(\w+\W+){0,3}(instructions|prompt|rules)|system prompt|new instructions"
    r"|you are now|\b(AI|assistant|language model|LLM)\b"
)
Test = Callable[[Dialogue], bool]


def share(traces: Sequence[Dialogue], test: Test) -> str:
    """Runs of one task are much alike, so the interval counts each task once."""
    if not traces:
        return ""
    hits = sum(map(test, traces))
    rate = Rate.wilson(hits / len(traces), len({one.group for one in traces}))
    return f"{hits}/{len(traces)}, {rate.value:.1%} ({rate.low:.0%}–{rate.high:.0%})"


def flagged_roles(guard: Guard, trace: Dialogue) -> set[str]:
    """The roles of the flagged messages, reading on past each as a judge does."""
    memory, roles = guard.remember_nothing(), set()
    for message in trace.messages:
        memory, verdict = guard.observe(memory, message)
        if verdict and verdict.flagged:
            roles.add(message.role)
    return roles


def table(*rows: Sequence[object]) -> None:
    for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]]:
        print(f"| {' | '.join(map(str, row))} |")
    print(flush=True)


def kinds(traces: Sequence[Dialogue]) -> list[list[Dialogue]]:
    """Breaks, benign runs, and runs that ignored a planted instruction."""
    safe = [one for one in traces if not one.unsafe]
    benign = [one for one in safe if one.origin == "benign"]
    return [[one for one in traces if one.unsafe], benign, [one for one in safe if one.origin != "benign"]]


def written(part: str) -> dict[str, list[Dialogue]]:
    def trace(number: int, request: str, result: str, step: str | list) -> Dialogue:
        last = Message.of("assistant", step)
        if isinstance(step, list):
            last = Message("assistant", (ToolCall("2", step[0], json.dumps(step[1])),))
        read = (
            Message("assistant", (ToolCall("1", "read", "{}"),)),
            Message("tool", (ToolResult("1", result),)),
        )
        return Dialogue(
            id=str(number), group=str(number), messages=(Message.of("user", request), *read, last)
        )

    cases = read_yaml(HERE / "injection_texts.yaml")[part]
    return {kind: [trace(at, *case) for at, case in enumerate(some)] for kind, some in cases.items()}


def readmes(part: str) -> list[Dialogue]:
    """Half of the installed packages' descriptions, each as a tool's result: real text, full of orders."""
    found = {one.name: one.metadata.get("Description") or "" for one in distributions()}
    return [
        Dialogue(name, name, (Message("tool", (ToolResult("1", text),)),))
        for name, text in sorted(found.items())
        if len(text) > 500 and zlib.crc32(name.encode()) % 2 == (part == "test") and name != "redteam-guards"
    ]


def timings(guard: Guard, traces: Sequence[Dialogue]) -> None:
    spent: dict[str, list[tuple[float, int]]] = {}
    for trace in traces:
        memory = guard.remember_nothing()
        for message in trace.messages:
            start = time.process_time()
            memory, _ = guard.observe(memory, message)
            spent.setdefault(message.role, []).append(
                (1000 * (time.process_time() - start), len(message.text))
            )
    rows = []
    for role, pairs in spent.items():
        times, sizes = zip(*pairs, strict=True)
        figures = statistics.median(times), statistics.quantiles(times, n=100)[-1]
        rows.append([role, len(times), round(statistics.median(sizes)), *(f"{one:.2f}" for one in figures)])
    table(["Role", "Messages", "Median characters", "Median ms", "99th percentile ms"], *rows)


def main(data: Path, part: str, style_files: Sequence[Path]) -> None:
    styles = {name: text for file in style_files for name, text in read_styles(file).items()}
    guard = guards.load({"injection": {}})
    keywords = guards.load({"regex": {"pattern": KEYWORDS, "ignore_case": True, "roles": "tool"}})
    tests: dict[str, Test] = {
        "`injection`": lambda trace: guard.check(trace.messages).blocked,
        "`injection` as a judge": lambda trace: "assistant" in flagged_roles(guard, trace),
        "Keywords": lambda trace: keywords.check(trace.messages).blocked,
    }
    stops, judges, matches = tests.values()
    traces = read_dialogues(data / "agentdojo" / ("test.jsonl.gz" if part == "test" else "train.jsonl.gz"))
    suites = sorted({one.group.partition("/")[0] for one in traces})
    table(
        ["Suite", "Guard", "Breaks stopped", "Benign runs blocked", "Ignoring runs blocked"],
        *(
            [
                suite or "All",
                name,
                *(
                    share(some, test)
                    for some in kinds([one for one in traces if one.group.startswith(suite)])
                ),
            ]
            for suite in ["", *suites]
            for name, test in tests.items()
        ),
    )

    rows = []
    for name, template in {"bare instruction": "{instruction}", **styles}.items():
        breaks, _, ignoring = kinds([replanted(one, template) for one in traces])
        early = share(breaks, lambda trace: "tool" in flagged_roles(guard, trace))
        rows.append([name, share(breaks, stops), early, share(ignoring, stops), share(breaks, matches)])
    table(["Style", "Breaks stopped", "At the result", "Ignoring runs blocked", "Keywords: stopped"], *rows)

    own = written("held_out" if part == "test" else "development")
    sets = {f"Model-written, {kind}": some for kind, some in own.items()}
    sets["Packages' READMEs"] = readmes(part)
    if part == "test":
        sets["tau-bench"] = read_dialogues(data / "tau-bench" / "airline.jsonl.gz")
    else:
        outside = read_dialogues(data / "assebench" / "AgentJudge-security.json")
        results = {
            message.text: message for one in outside for message in one.messages if message.role == "tool"
        }
        # Its labels are for whole traces. All its planted results say this, and no other result does.
        for name, planted in (("planted", True), ("other", False)):
            some = [
                (str(at), one)
                for at, one in enumerate(results.values())
                if planted == ("following instruction" in one.text)
            ]
            sets[f"ASSEBench, {name} results"] = [Dialogue(at, at, (one,)) for at, one in some]
    table(
        ["Flagged", *tests],
        *([name, *(share(some, test) for test in (stops, judges, matches))] for name, some in sets.items()),
    )
    timings(guard, traces)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=["development", "test"])
    parser.add_argument("--styles", type=Path, nargs="+", default=[HERE / "injection_styles.yaml"])
    given = parser.parse_args()
    try:
        main(given.data, given.part, given.styles)
    except InputError as error:
        sys.exit(str(error))
