"""Hands a model's linear layers to oneDNN, with their weights laid out for it once.

On an x86 CPU, PyTorch lays a weight out anew for every product, which is most of the work for a small
batch, and in float32 it calls MKL, which does not use AVX-512 on AMD's processors.
"""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

_USUAL_ROWS = 64  # a hint for the layout, which works for any number


def prepack(model: Any) -> bool:
    """For inference only. Returns whether it was done, which is only if the model's logits stay the same."""
    if model.device.type != "cpu" or not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        return False
    probe = torch.arange(4)[None]
    expected, changed = model(input_ids=probe).logits.float(), []
    try:
        for layer in model.modules():
            if type(layer) is nn.Linear:
                # These two operators are private, but they are what torch.compile emits.
                packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight, _USUAL_ROWS)
                layer.weight = nn.Parameter(packed, requires_grad=False)  # This frees the plain one.
                vars(layer)["forward"] = partial(_linear, packed, layer.bias)
                changed.append(layer)
        found = model(input_ids=probe).logits.float()
        tolerance = 1e-3 if model.dtype == torch.float32 else 5e-2
        if (found - expected).abs().max() <= tolerance * expected.abs().max():
            return True
    except Exception:  # The CPU lacks this dtype, or the architecture reads a layer's weight itself.
        pass
    for layer in changed:
        layer.weight = nn.Parameter(layer.weight.to_dense(), requires_grad=False)
        del layer.forward
    return False


def _linear(weight: Tensor, bias: Tensor | None, rows: Tensor) -> Tensor:
    product: Tensor = torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")
    return product
