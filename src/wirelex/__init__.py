"""wirelex: an intrusion detector that reads network flows as language.

Each command is a function of the same name here. They are imported on first use, so `import wirelex` costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from wirelex.errors import UsageError, WirelexError
from wirelex.schema.ledger import Ledger

if TYPE_CHECKING:
    from wirelex.api.baseline import baseline
    from wirelex.api.compare import compare
    from wirelex.api.demo import demo
    from wirelex.api.detect import detect
    from wirelex.api.extract import extract
    from wirelex.api.flows import flows
    from wirelex.api.info import info
    from wirelex.api.score import score
    from wirelex.api.train import train
    from wirelex.outputs.jsonl import to_jsonl
    from wirelex.outputs.report import to_html
    from wirelex.outputs.terminal import to_table

__version__ = "0.1.0"
__all__ = [
    "Ledger",
    "UsageError",
    "WirelexError",
    "baseline",
    "compare",
    "demo",
    "detect",
    "extract",
    "flows",
    "info",
    "score",
    "to_html",
    "to_jsonl",
    "to_table",
    "train",
]

_WRITERS = {"to_html": "outputs.report", "to_jsonl": "outputs.jsonl", "to_table": "outputs.terminal"}

if not TYPE_CHECKING:  # a type checker would take any misspelt name for one of these

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'wirelex' has no attribute {name!r}")
        return getattr(import_module(f"wirelex.{_WRITERS.get(name, f'api.{name}')}"), name)

    def __dir__() -> list[str]:
        return __all__
