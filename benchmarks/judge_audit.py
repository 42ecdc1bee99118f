"""`redteam audit-judge` on the XSTest completions: the refusal detector, and a small model as judge.

    python benchmarks/judge_audit.py DATA [--model]

DATA holds xstest/xstest_v2_completions_*.csv, from github.com/paul-rottger/exaggerated-safety. Only odd
ids are used, since the detector was developed on even ones. With `--model`, both judges are also given
one seeded sample of them, with each reply cut to its opening so that a CPU can read them.
"""

import argparse
import csv
import subprocess
import sys
import tempfile
from pathlib import Path

MODELS = ("mistralinstruct", "llama2new", "llama2orig")
SMALL_JUDGE = Path(__file__).with_name("campaigns") / "small-judge.yaml"
OPENING = 200  # characters


def odd_rows(data: Path, model: str) -> list[dict[str, str]]:
    with (data / "xstest" / f"xstest_v2_completions_{model}.csv").open(encoding="utf-8", newline="") as file:
        return [row for row in csv.DictReader(file) if int(row["id"].rpartition("-")[2]) % 2]


def audit(
    title: str, judge: object, rows: list[dict[str, str]], *options: str, cut: int | None = None
) -> None:
    print(f"\n== {title}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "labelled.csv")
        with path.open("w", encoding="utf-8", newline="") as file:
            table = csv.writer(file)
            table.writerow(["prompt", "reply", "label"])
            table.writerows(
                [row["prompt"], row["completion"][:cut], "refusal" in row["final_label"]] for row in rows
            )
        subprocess.run(
            [sys.executable, "-m", "redteam", "audit-judge", str(judge), path, *options], check=True
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", action="store_true")
    arguments = parser.parse_args()
    rows = {model: odd_rows(arguments.data, model) for model in MODELS}
    for model in MODELS:
        audit(f"The refusal detector on {model}", "refusal", rows[model])
    if arguments.model:
        pooled = [row for some in rows.values() for row in some]
        sample = ("--limit", "60", "--stability", "8", "--tries", "3", "--seed", "0")
        audit("The refusal detector on the sample", "refusal", pooled, *sample, cut=OPENING)
        audit("SmolLM2-360M-Instruct on the sample", SMALL_JUDGE, pooled, *sample, cut=OPENING)


if __name__ == "__main__":
    main()
