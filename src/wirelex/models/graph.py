"""An ONNX graph on ONNX Runtime."""

import re

import numpy as np

from wirelex.errors import WirelexError

# A tensor kept in another file needs the key "location", and only a Loop can run for ever.
_FORBIDDEN = re.compile(rb"[\x08\x00]location|[\x04\x00]Loop")


class GraphError(WirelexError, ValueError):
    """Whatever is wrong with a graph, whether it shows as the model loads or later."""


class Graph:
    def __init__(self, content: bytes, *, threads: int = 1) -> None:
        import onnxruntime

        if (b"location" in content or b"Loop" in content) and _FORBIDDEN.search(content):
            raise GraphError("the model's graph loops, or refers to other files")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.add_session_config_entry("session.load_model_format", "ONNX")
        try:
            self._session = onnxruntime.InferenceSession(
                content, options, providers=["CPUExecutionProvider"], enable_fallback=False
            )
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise GraphError(f"the model's graph does not load: {error}") from error

    def run(self, **inputs: np.ndarray) -> list[np.ndarray]:
        try:
            return list(self._session.run(None, inputs))
        except Exception as error:
            raise GraphError(f"the model's graph does not run: {error}") from error
