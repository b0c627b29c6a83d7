"""From a `.wlx` file back to the PyTorch network, for further training."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import onnx
import torch

from wirelex import models
from wirelex.errors import InputError, WirelexError
from wirelex.models import wlx
from wirelex.models.bert import NETWORK, Bert, Reader
from wirelex.training.network import Network, Shape
from wirelex.training.remembered import REMEMBERED, Remembered

_CHECKED_ROWS = 64


@dataclass(frozen=True)
class Restored:
    model: Bert
    network: Network
    remembered: Remembered

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.of(models.load(path), path)

    @classmethod
    def of(cls, model: models.Model, path: Path) -> Self:
        """`path` is where the model came from, for the messages."""
        if not isinstance(model, Bert):
            method = model.manifest.method
            raise WirelexError(
                f"{path}: is a {method} model. Only a bert model that reads words can be trained further."
            )
        try:
            with wlx.damage_reported():
                if REMEMBERED not in model.files:
                    raise ValueError("it remembers no sentences to rehearse")
                remembered = Remembered.in_model(model)
                return cls(model, _network(model, remembered.sentences[:_CHECKED_ROWS]), remembered)
        except InputError as error:
            raise WirelexError(f"{path}: {error}") from error


def _network(model: Bert, sentences: np.ndarray) -> Network:
    """The graph's constants are the network's weights, under their own names."""
    constants = {
        tensor.name.removeprefix("network."): torch.tensor(onnx.numpy_helper.to_array(tensor))
        for tensor in onnx.load_from_string(model.files[NETWORK]).graph.initializer
    }
    layers = sum(name.endswith(".query.weight") for name in constants)
    network = Network(model.tokenizer, len(model.manifest.classes), Shape(constants["table"].shape[2], layers))
    # The graph has only the sum of the bins' own embeddings and their smooth curves.
    constants |= {"bin_embedding": constants["table"], "curve_embedding": torch.zeros_like(network.curve_embedding)}
    network.load_state_dict(network.state_dict() | {name: constants[name] for name, _ in network.named_parameters()})
    with torch.no_grad():
        ours = network.class_logits(torch.from_numpy(sentences).long(), network.table()).softmax(1)
    if not np.allclose(ours.numpy(), Reader(model.files[NETWORK], model.tokenizer).probabilities(sentences), atol=1e-3):
        raise ValueError("its graph is not that of the network that this wirelex trains")
    return network
