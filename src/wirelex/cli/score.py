import wirelex
from wirelex.cli import options
from wirelex.cli.process import finish, say
from wirelex.schema.ledger import Ledger
from wirelex.text import counted


def score(
    inputs: options.Inputs, output: options.OutputTable, model: options.Model = None, baseline: options.Baseline = None
) -> None:
    """Write the full model's class, attack probability, surprise and score for every flow or row."""
    ledger = Ledger()
    written = wirelex.score(inputs, output, model=model, baseline=baseline, ledger=ledger)
    if written or not ledger.failed:
        say(f"Wrote the scores of {counted(written, 'rows')} to {output}.")
    finish(ledger)
