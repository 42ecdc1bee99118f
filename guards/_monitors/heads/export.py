"""Writes a head as ONNX graphs, which serving runs without torch."""

import warnings
from pathlib import Path

import torch
from torch import Tensor, nn

from guards._monitors.core.folder import HEAD
from guards._monitors.gate.part import Layout, graph_file
from guards._monitors.heads.head import Head
from guards._monitors.heads.part import Part, Stage
from guards._monitors.heads.rule import Rule

#: The inputs that have a row for each token or passage.
_ROWS = ("states", "shapes", "ids", "means")


class _Traced(nn.Module):
    def __init__(self, part: Part, stage: Stage) -> None:
        super().__init__()
        self.part, self._function = part, stage[0]

    def forward(self, *inputs: Tensor) -> Tensor:
        return self._function(*inputs)


def export_head(head: Head, folder: Path) -> None:
    for name, part in head.parts.items():
        for stage_name, stage in part.stages().items():
            inputs = stage[1]
            # The tracing exporter takes milliseconds and no further package. It warns of its successor.
            with warnings.catch_warnings(action="ignore"):
                torch.onnx.export(
                    _Traced(part, stage).eval(),
                    tuple(inputs.values()),
                    folder / graph_file(name, stage_name),
                    input_names=list(inputs),
                    dynamic_axes={one: {0: one} for one in inputs if one in _ROWS},
                    opset_version=17,
                    dynamo=False,
                )
    rule = head.parts.get("rule")
    layout = Layout(
        parts={name: part.size for name, part in head.parts.items()},
        rule=rule.summary if isinstance(rule, Rule) else None,
    )
    (folder / HEAD).write_text(layout.model_dump_json(indent=2) + "\n", encoding="utf-8")
