"""The methods by name, and roughly how long each takes. A method's libraries are imported when it is chosen."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module

from wirelex.errors import UsageError
from wirelex.training.method import Method

METHODS = {
    "forest": "scikit-learn's random forest",
    "lightgbm": "LightGBM's boosted trees",
    "forest-distance": "the forest, with the distance to the nearest normal row added to its score",
    "lightgbm-distance": "LightGBM, with the same distance",
    "bert": "our small BERT: masked-word pre-training on normal rows, then the classes",
    "bert-scratch": "the same without pre-training, as --no-pretrain gives",
    "hf:NAME": "a pre-trained Hugging Face encoder, by name or from a folder, fine-tuned on rows written as text",
}
DEFAULT_METHODS = ("forest", "lightgbm", "forest-distance", "lightgbm-distance", "bert")
TOKENIZERS = {
    "words": "related columns share a word; log bins",
    "quantile": "the same words; quantile bins",
    "features": "one token a column; log bins",
    "text": "raw numbers written as text and cut by WordPiece; bert then has no pre-training and no surprise",
}


@dataclass(frozen=True)
class Choice:
    method: Method
    # Measured on two cores with about 80 columns.
    seconds_a_fit: float
    seconds_a_score: float
    seconds_a_row: float = 0
    seconds_a_row_and_class: float = 0
    most_rows: int | None = None  # beyond these, training takes no longer

    def seconds(self, *, training: int, classes: int, scored: int) -> float:
        a_row = self.seconds_a_row + classes * self.seconds_a_row_and_class
        return self.seconds_a_fit + min(training, self.most_rows or training) * a_row + scored * self.seconds_a_score


def choose(names: Sequence[str], tokenizers: Sequence[str], *, pretrain: bool, trials: int) -> list[Choice]:
    """Each named method; one that reads tokens, once for each tokenizer."""
    for tokenizer in tokenizers:
        if tokenizer not in TOKENIZERS:
            raise UsageError(f"--tokenizer {tokenizer}: choose one of {', '.join(TOKENIZERS)}.")
    for name in names:
        if name not in METHODS and not (name.startswith("hf:") and name != "hf:"):
            raise UsageError(f"--method {name}: choose one of {', '.join(METHODS)}.")
    if (tokenizers or not pretrain) and not any(name.startswith(("bert", "hf:")) for name in names):
        raise UsageError("--tokenizer and --no-pretrain are for bert and hf:NAME, and neither is among the methods.")
    every = (_choice(name, tokenizer, pretrain) for name in names for tokenizer in tokenizers or ["words"])
    choices = list({choice.method.name: choice for choice in every}.values())
    most = min(len(choice.method.candidates) for choice in choices)
    if not 1 <= trials <= most:
        raise UsageError(f"--trials {trials}: choose from 1 to {most}, so that every method gets as many.")
    return choices


def _choice(name: str, tokenizer: str, pretrain: bool) -> Choice:
    import_module("sklearn.ensemble")  # a missing library must show now, not after other methods have trained
    if name.startswith("hf:") or (name.startswith("bert") and tokenizer == "text"):
        return _text(name, raw=tokenizer == "text", pretrain=pretrain)
    if name.startswith("bert"):
        return _bert(tokenizer, pretrain=pretrain and name == "bert")
    from wirelex.training.trees import Forest, LightGbm

    distance = name.endswith("-distance")
    if name.startswith("forest"):
        return Choice(Forest(distance=distance), 0.5, 1e-5 + 4e-5 * distance, seconds_a_row=2e-4)
    import_module("lightgbm")
    return Choice(LightGbm(distance=distance), 0.5, 6e-5 + 4e-5 * distance, seconds_a_row_and_class=3e-5)


def _bert(tokenizer: str, *, pretrain: bool) -> Choice:
    from wirelex.training.bert import BertMethod

    method = BertMethod(tokenizer=tokenizer, pretrain=pretrain)
    return Choice(method, 200, 1e-2) if tokenizer == "features" else Choice(method, 40, 4e-4)


def _text(name: str, *, raw: bool, pretrain: bool) -> Choice:
    from wirelex.training.text import BATCH, TextMethod

    if name.startswith("hf:"):
        full_name = name + ("+text" if raw else "") + ("" if pretrain else "+scratch")
        method = TextMethod(full_name, name.removeprefix("hf:"), raw=raw, pretrained=pretrain)
    else:
        method = TextMethod("bert-text", None, raw=True)
    a_row = (method.weights_a_token + 200_000) * (2.2 if raw else 1) * 3.5e-9
    settings = method.candidates[0]
    most_rows = settings["most_steps"] * BATCH // settings["epochs"]
    return Choice(method, 15, a_row, seconds_a_row=4 * settings["epochs"] * a_row, most_rows=most_rows)
