"""Does the RL stage help, with rewards standardised in each group, or over all of them?"""

import argparse
import copy
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from harness import remember_token_states, table
from tasks import tasks

import guards
from guards._monitors import learning
from guards._monitors.training import timing
from guards._monitors.training.fitting import TrainingData, descend
from redteam.dialogues import write_dialogues

TASKS = ("development 2", "development 3", "development mosaic")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds sgd and mosaic")
    arguments = parser.parse_args()
    scores: list[float] = []

    def fit(
        model: Any, groups: Any, losses: Any, validate: Any, *, steps: int, label: str, checks: int
    ) -> int:
        """Record validation before and after the whole stage, and then undo it."""
        saved = copy.deepcopy(model.state_dict())
        with torch.no_grad():
            scores.append(-validate())
        list(descend(model, groups, losses, steps, label))
        with torch.no_grad():
            scores.append(-validate())
        model.load_state_dict(saved)
        return 0

    def both_ways(model: Any, groups: Any, data: TrainingData) -> bool:
        for train in (data.train, [one._replace(group="") for one in data.train]):
            timing.reinforce(
                model,
                copy.deepcopy(groups, {id(p): p for p in model.parameters()}),
                replace(data, train=train),
            )
        return False

    rows = []
    with (
        patch.object(timing, "fit", fit),
        patch.object(learning, "reinforce", both_ways),
        remember_token_states(),
    ):
        for name in TASKS:
            with tempfile.TemporaryDirectory() as scratch:
                write_dialogues(tasks(arguments.data)[name]()[0], Path(scratch, "train.jsonl"))
                guards.train(Path(scratch, "train.jsonl"), out=Path(scratch, "monitor"))
            rows.append([name, *(f"{scores[at]:.3f}" for at in (-4, -3, -1))])
    table("Validation F1 at the best threshold", ("Task", "Before RL", "By group", "Over all groups"), rows)


if __name__ == "__main__":
    main()
