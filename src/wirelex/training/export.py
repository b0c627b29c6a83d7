"""From a PyTorch module to the ONNX graph in a `.wlx` file."""

import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import torch
from google.protobuf.message import Message


def to_onnx(
    module: torch.nn.Module,
    example_inputs: Mapping[str, torch.Tensor],
    output_names: Sequence[str],
    dynamic_axes: int = 1,
) -> bytes:
    """The first `dynamic_axes` axes of each input may have any length. In the examples they need two or more."""
    free = dict.fromkeys(range(dynamic_axes), torch.export.Dim.DYNAMIC)
    with _quiet():
        program = torch.onnx.export(
            module.cpu().eval(),
            tuple(example.cpu() for example in example_inputs.values()),
            input_names=list(example_inputs),
            output_names=list(output_names),
            dynamic_shapes=[free] * len(example_inputs),
            optimize=False,  # ONNX Runtime does it as it loads, far sooner
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    _strip(model)
    return model.SerializeToString()


def _strip(message: Message) -> None:
    """The exporter notes stack traces, with this machine's paths, throughout the graph."""
    for field, value in message.ListFields():
        if field.name in ("metadata_props", "doc_string", "value_info"):
            message.ClearField(field.name)
        elif field.message_type is not None:
            for part in [value] if isinstance(value, Message) else value:
                _strip(part)


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter warns of its own internals, and of optional packages that no network here needs."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*LeafSpec", FutureWarning)
            yield
    finally:
        logger.setLevel(level)
