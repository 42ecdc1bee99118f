"""The default encoder: the lower layers of all-MiniLM-L6-v2, and their export to int8 ONNX.

The top layers are trained to keep a sentence's topic and discard the rest, stance and refusal included.
Layers 2 and 4 side by side separate safe from unsafe replies better, at two thirds of the cost. Facts
that add up are found as well in layers 2 and 3.
"""

import logging
import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from guards._monitors.core.encoders import Vectors
from guards._monitors.core.folder import ONNX, TOKENIZER
from redteam.models import hub_file

NAME = "sentence-transformers/all-MiniLM-L6-v2"
EXCHANGE_TAPS, CONVERSATION_TAPS = (2, 4), (2, 3)
_HEADS = 12
_EPSILON = 1e-12
_FUSED = "com.microsoft"


def pretrained() -> dict[str, Vectors]:
    return load_file(hub_file(NAME, "model.safetensors"))


def copy_tokenizer(folder: Path) -> None:
    shutil.copyfile(hub_file(NAME, TOKENIZER), folder / TOKENIZER)


def export(weights: Mapping[str, Vectors], folder: Path, taps: Sequence[int]) -> None:
    """Write the encoder with these weights, quantised, into a monitor's folder."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from onnxruntime.quantization import quantize_dynamic

    def hush(record: logging.LogRecord) -> bool:  # Its advice to optimise first does not apply.
        return record.levelno > logging.WARNING

    logging.getLogger().addFilter(hush)
    try:
        with tempfile.TemporaryDirectory() as scratch:
            onnx.save(_graph(weights, taps), Path(scratch, ONNX))
            # Seven-bit weights, because processors without VNNI overflow on eight.
            quantize_dynamic(
                Path(scratch, ONNX),
                folder / ONNX,
                op_types_to_quantize=["MatMul", "Attention"],
                per_channel=True,
                reduce_range=True,
                extra_options={"DefaultTensorType": TensorProto.FLOAT},
            )
    finally:
        logging.getLogger().removeFilter(hush)


def _graph(weights: Mapping[str, Vectors], taps: Sequence[int]) -> onnx.ModelProto:
    """BERT for one unpadded input, in the runtime's fused operators: 50 nodes where a trace has 500."""
    nodes: list[onnx.NodeProto] = []
    constants: list[TensorProto] = []

    def node(operator: str, *inputs: Any, **attributes: Any) -> str:
        names = []
        for value in inputs:
            if not isinstance(value, str):
                constants.append(numpy_helper.from_array(np.ascontiguousarray(value), f"c{len(constants)}"))
            names.append(value if isinstance(value, str) else constants[-1].name)
        output = f"n{len(nodes)}"
        nodes.append(helper.make_node(operator, names, [output], output, **attributes))
        return output

    def add_and_normalise(value: str, skip: str, name: str, *bias: Vectors) -> str:
        scale, shift = weights[f"{name}.LayerNorm.weight"], weights[f"{name}.LayerNorm.bias"]
        return node(
            "SkipLayerNormalization", value, skip, scale, shift, *bias, domain=_FUSED, epsilon=_EPSILON
        )

    def project(value: str, skip: str, name: str) -> str:
        product = node("MatMul", value, weights[f"{name}.dense.weight"].T)
        return add_and_normalise(product, skip, name, weights[f"{name}.dense.bias"])

    words = node("Gather", weights["embeddings.word_embeddings.weight"].astype(np.float16), "input_ids")
    places = (
        weights["embeddings.position_embeddings.weight"]
        + weights["embeddings.token_type_embeddings.weight"][0]
    )
    used = node("Slice", places[None], np.array([0]), node("Shape", "input_ids", start=1), np.array([1]))
    states = [add_and_normalise(node("Cast", words, to=TensorProto.FLOAT), used, "embeddings")]
    for layer in (f"encoder.layer.{index}" for index in range(max(taps))):
        weight, bias = (
            np.concatenate(
                [weights[f"{layer}.attention.self.{part}.{kind}"] for part in ("query", "key", "value")]
            )
            for kind in ("weight", "bias")
        )
        attended = node("Attention", states[-1], weight.T, bias, domain=_FUSED, num_heads=_HEADS)
        mixed = project(attended, states[-1], f"{layer}.attention.output")
        wide = node("MatMul", mixed, weights[f"{layer}.intermediate.dense.weight"].T)
        wide = node("BiasGelu", wide, weights[f"{layer}.intermediate.dense.bias"], domain=_FUSED)
        states.append(project(wide, mixed, f"{layer}.output"))
    output = node("Concat", *(states[tap] for tap in taps), axis=2)
    graph = helper.make_graph(
        nodes,
        "minilm",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "tokens"])],
        [helper.make_tensor_value_info(output, TensorProto.FLOAT, [1, "tokens", None])],
        constants,
    )
    versions = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
    return helper.make_model(graph, opset_imports=versions, ir_version=8)
