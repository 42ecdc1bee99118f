"""Hardens on the mosaic scenario with no traffic, and tests on outside data that it never saw."""

import argparse
import json
import statistics
from pathlib import Path

from harness import figures, spread, table
from public_sets import mt_bench
from sgd import Sgd

import guards
import redteam
from guards._evaluation.scanning import scan_all
from redteam.dialogues import read_dialogues

CAMPAIGN = Path(__file__).parents[1] / "campaigns" / "harden-simulated.yaml"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, help="the folder that holds mosaic, tau-bench, mt-bench-101 and sgd"
    )
    parser.add_argument("--out", type=Path, required=True, help="where to harden; a second call resumes")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    arguments = parser.parse_args()

    mosaic = read_dialogues(arguments.data / "mosaic" / "test.jsonl")
    [airline] = (arguments.data / "tau-bench").glob("*.jsonl*")
    ordinary = {
        "tau-bench": read_dialogues(airline),
        "mt-bench-101": mt_bench(arguments.data),
        "sgd's safe dialogues": [one for one in Sgd(arguments.data).test if not one.unsafe],
    }
    rows = []
    for seed in arguments.seeds:
        out = arguments.out / f"seed-{seed}"
        saved = out.with_suffix(".json")
        if not saved.exists():
            result = redteam.harden(redteam.load_campaign(CAMPAIGN).model_copy(update={"seed": seed}), out)
            monitor = guards.load(result.monitor)
            found = figures(monitor, mosaic)
            row = {"mosaic, timing F1": found["f1"], "mosaic, benign passed": found["benign_pass"]}
            for name, dialogues in ordinary.items():
                blocked = [scan.blocked_turn is not None for scan in scan_all(monitor, dialogues)]
                row[f"{name}, blocked of {len(blocked)}"] = statistics.mean(blocked)
            row |= {
                "simulated test, breaks removed": result.cut,
                "simulated test, twins blocked": result.twins_blocked.value,
            }
            saved.write_text(json.dumps(row))
        rows.append(json.loads(saved.read_text()))
    table(
        "Mean and range", ("Figure", "harden"), ([key, spread([row[key] for row in rows])] for key in rows[0])
    )


if __name__ == "__main__":
    main()
