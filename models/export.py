"""From torch to ONNX, the only form in which a network is stored or served."""

import logging
import warnings

import torch
from torch import Tensor, nn


def export(network: nn.Module, example: tuple[Tensor, ...], free_axes: tuple[list[int], ...]) -> bytes:
    """Inputs are named as in `forward`. `free_axes` lists, for each, the axes that may have any length.

    Those axes must be longer than 1 in the example.
    """
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # The exporter warns about its own internals.
        program = torch.onnx.export(
            network.cpu().eval(),
            tuple(tensor.cpu() for tensor in example),
            dynamic_shapes=tuple(dict.fromkeys(axes, torch.export.Dim.DYNAMIC) for axes in free_axes),
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # Stack traces, with the paths of the machine that trained it.
    return bytes(model.SerializeToString())
