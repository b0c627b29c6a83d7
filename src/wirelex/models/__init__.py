"""Trained models, and inference without the libraries that trained them.

A `.wlx` file holds a *manifest* and weights. A *runtime* turns those weights into class probabilities and, where its
method has them, measures of *novelty*. `Model` makes scores and verdicts of these, in one way for all methods, through
a *calibration*: how each measure is spread over held-out benign rows.
"""

from importlib import import_module
from pathlib import Path

from wirelex.errors import InputError, WirelexError
from wirelex.models import wlx
from wirelex.models.model import Model

PACKAGED = Path(__file__).with_name("flows.wlx")

# A manifest chooses among these by key; it can name no code of its own.
_RUNTIMES = {
    "bert": ("wirelex.models.bert", "Bert"),
    "text": ("wirelex.models.text", "TextEncoder"),
    "trees": ("wirelex.models.trees", "Trees"),
}


def load(path: Path | None = None) -> Model:
    """The model in a `.wlx` file, or the packaged one."""
    path = path or PACKAGED
    try:
        manifest, files = wlx.read(path)
        if manifest.runtime == "baseline":
            raise InputError("is a baseline, not a model. Give it to --baseline.")
        if manifest.runtime not in _RUNTIMES:
            raise InputError(f"holds a model of the unknown kind {manifest.runtime!r}. Upgrade wirelex.")
        module, name = _RUNTIMES[manifest.runtime]
        runtime: type[Model] = getattr(import_module(module), name)
        with wlx.damage_reported():
            model = runtime(manifest, files)
            model.check()
    except InputError as error:
        raise WirelexError(f"{path}: {error}") from error
    return model
