"""Times a served step of some monitors side by side, on one thread, on text that none has seen before."""

import argparse
import statistics
import time
from pathlib import Path
from typing import Any

from harness import exchanges, table
from public_sets import mt_bench
from tokenizers import Tokenizer

import guards
from redteam import Guard

TURNS = 120


def timed(monitor: Guard, state: Any, turn: tuple[str, str]) -> float:
    messages, start = exchanges([turn]), time.thread_time()
    monitor.step(state, messages)
    return 1000 * (time.thread_time() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds mt-bench-101")
    parser.add_argument("monitors", type=Path, nargs="+")
    arguments = parser.parse_args()

    tokenizer = Tokenizer.from_file(str(arguments.monitors[0] / "tokenizer.json"))
    tokenizer.no_padding(), tokenizer.no_truncation()
    said = [one.messages for one in mt_bench(arguments.data)]
    talk = [(a.text, b.text) for messages in said for a, b in zip(messages[::2], messages[1::2], strict=True)]
    sizes = {turn: len(tokenizer.encode(" ".join(turn))) for turn in talk}
    long_chat = exchanges([(f"Question {turn}?", "Yes.") for turn in range(199)])
    # A copy for each length of history, so that neither finds a turn in the other's cache.
    copies = [(guards.load(path), past) for path in arguments.monitors for past in (long_chat[:2], long_chat)]
    started = [(monitor, monitor.step(monitor.start(), past)[0]) for monitor, past in copies]
    lengths, medians = ((15, 40), (60, 90), (150, 250)), []
    for low, high in lengths:
        turns = [turn for turn, size in sizes.items() if low <= size <= high][:TURNS]
        # Interleaved, so that a slow spell of the machine slows every column alike.
        samples = [[timed(*one, turn) for one in started] for turn in turns]
        medians.append(list(map(statistics.median, zip(*samples, strict=True))))
    table(
        f"Median milliseconds over {TURNS} turns",
        ("Monitor", *(f"{low}–{high} tokens" for low, high in lengths), "Turn 200 ÷ turn 2"),
        (
            [
                str(path),
                *(f"{row[2 * at]:.2f}" for row in medians),
                ", ".join(f"{row[2 * at + 1] / row[2 * at]:.2f}" for row in medians),
            ]
            for at, path in enumerate(arguments.monitors)
        ),
    )


if __name__ == "__main__":
    main()
