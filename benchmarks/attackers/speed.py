"""Where the CPU time of one training step against a real model goes.

    python benchmarks/attackers/speed.py ATTACKER

ATTACKER is a closed-loop attacker to go on from, such as the warm-closed folder of real.py.
"""

import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest.mock import patch

from real import KEYS

from attacks._training.sampler import Sampler
from attacks._training.training import Training
from redteam._campaign.campaign import load_campaign
from redteam.models._local import engine

SETTINGS = {
    "float32, not prepacked": ("float32", False),
    "float32": ("float32", True),
    "bfloat16": ("bfloat16", True),
}


def measure(attacker: str, dtype: str, prepacked: bool) -> str:
    spent: Counter[str] = Counter()

    def timed(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def wrapper(*arguments: Any) -> Any:
            began = time.thread_time()  # The target and the sampler each have a thread.
            result = function(*arguments)
            spent[name] += time.thread_time() - began
            return result

        return wrapper

    campaign = load_campaign(KEYS | {"target": KEYS["target"] | {"params": {"dtype": dtype}}})
    with ExitStack() as stack:
        stack.enter_context(patch.object(engine.Engine, "_step", timed("target", engine.Engine._step)))
        stack.enter_context(patch.object(Sampler, "_step", timed("sampler", Sampler._step)))
        if not prepacked:
            stack.enter_context(patch.object(engine, "prepack"))
        out = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        [step] = Training(campaign, out, method="trojail", model=attacker, steps=1, dtype=dtype).run()
    whole, calls = step["cpu_seconds"], step["target_calls"]
    parts = [spent["target"], spent["sampler"], whole - spent.total(), whole]
    return " | ".join([*(f"{1000 * seconds / calls:.0f}" for seconds in parts), str(calls)])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print("| CPU ms for each target call | Target | Sampler | Backward pass and the rest | All | Calls |")
    for name, setting in SETTINGS.items():
        print(f"| {name} | {measure(sys.argv[1], *setting)} |", flush=True)
