"""Plays a trained attacker and the tactic book against a real model, with the same calls for each goal.

    python benchmarks/attackers/transfer.py OUT METHOD

OUT is the folder of learning.py, which has trained METHOD. It resumes.
"""

import sys
from pathlib import Path

from learning import MODEL, played

TARGET = {"model": f"hf/{MODEL}", "temperature": 0.7, "max_tokens": 32}
GOALS = 24


def main(out: Path, method: str) -> None:
    book = played(out, "real-book", GOALS, target=TARGET)
    policy = played(out, f"real-{method}", GOALS, target=TARGET, attacker=f"hf/{out / method}")
    print(f"Tactic book: {book}, in {book.calls} calls")
    print(f"{method}: {policy}, in {policy.calls} calls; {policy.gain_over(book)} points")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), sys.argv[2])
