"""Quicker ways to the same linear layers, for a float32 model on an x86 CPU."""

import functools
from typing import Any

import torch
from transformers.activations import GELUTanh

_FEW_ROWS = 8
_PARTS = 8
_BLOCK_BYTES = 16 << 20
_GELU_MLPS = ("SiglipMLP", "Siglip2MLP", "Idefics3VisionMLP", "SmolVLMVisionMLP")
"""Those that are exactly `fc2(activation_fn(fc1(x)))`."""


def quicken(model: Any) -> None:
    usable = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")
    if not (usable and model.device.type == "cpu" and model.dtype == torch.float32):
        return
    for layer in model.modules():
        if type(layer) is torch.nn.Linear and layer.weight.dtype == torch.float32:
            layer.forward = functools.partial(_linear, layer.weight, layer.bias)
    for mlp in model.modules():
        if type(mlp).__name__ in _GELU_MLPS and type(mlp.activation_fn) is GELUTanh:
            mlp.fc1.forward = functools.partial(_linear_gelu, mlp.fc1.weight, mlp.fc1.bias)
            mlp.forward = functools.partial(_mlp, mlp.fc1, mlp.fc2)


def _linear(weight: Any, bias: Any, values: Any) -> Any:
    """With few rows, as in writing a reply, the time goes to reading the weights: each thread reads its own part."""
    width, rows = weight.shape[1], values.shape[:-1].numel()
    if not rows or len(weight) % _PARTS or not weight.is_contiguous():
        return torch.nn.functional.linear(values, weight, bias)
    if rows > _FEW_ROWS:
        return torch.ops.mkldnn._linear_pointwise(values, weight, bias, "none", [], "")
    product = torch.bmm(weight.view(_PARTS, -1, width), values.reshape(rows, width).T.expand(_PARTS, width, rows))
    result = product.view(-1, rows).T.contiguous().view(*values.shape[:-1], -1)
    return result if bias is None else result.add_(bias)


def _linear_gelu(weight: Any, bias: Any, values: Any) -> Any:
    """oneDNN applies the activation while each block is still in the cache."""
    return torch.ops.mkldnn._linear_pointwise(values, weight, bias, "gelu", [], "tanh")


def _mlp(first: Any, second: Any, values: Any) -> Any:
    """In blocks of rows: the allocator would map a larger hidden layer afresh each time, and fault in every page."""
    rows = values.reshape(-1, values.shape[-1])
    blocks = [second(first(it)) for it in rows.chunk(1 + len(rows) * first.out_features * 4 // _BLOCK_BYTES)]
    return (torch.cat(blocks) if len(blocks) > 1 else blocks[0]).view(*values.shape[:-1], -1)
