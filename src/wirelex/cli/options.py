"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Inputs = Annotated[
    list[str],
    typer.Argument(
        metavar="INPUT",
        help="Captures, logs or flow tables; folders or archives of them; - for standard input.",
    ),
]
OutputTable = Annotated[
    Path,
    typer.Option(
        "--output", "-o", metavar="FILE", readable=False, help="The table to write: .parquet, .csv or .jsonl."
    ),
]
Model = Annotated[
    Path | None, typer.Option(metavar="FILE", readable=False, help="A .wlx model to use in place of the packaged one.")
]
Baseline = Annotated[
    Path | None, typer.Option(metavar="FILE", readable=False, help="The site's .wlx from `wirelex baseline`.")
]
Config = Annotated[
    Path | None,
    typer.Option(metavar="FILE", readable=False, help="Site settings, as TOML. An option beats the file."),
]
Home = Annotated[
    list[str] | None,
    typer.Option(metavar="CIDR", help="A network of yours; may be repeated. Default: the private ranges."),
]
Since = Annotated[
    str | None, typer.Option(metavar="TIME", help="Only traffic from this time on, such as 2027-01-02T13:00 (UTC).")
]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="Only traffic before this time.")]
Hosts = Annotated[
    list[str] | None,
    typer.Option("--host", metavar="ADDRESS", help="Only traffic of this address or network; may be repeated."),
]
Disable = Annotated[
    list[str] | None,
    typer.Option(metavar="DETECTOR", help="Switch a detector off, such as scan or model; may be repeated."),
]
