"""The options and arguments that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Inputs = Annotated[list[str], Argument(metavar="INPUT...", help="Audio, folders or manifests.")]
Model = Annotated[str | None, Option(metavar="DIR|HUB_ID", help="By default, wordctc's English.")]
Words = Annotated[Path | None, Option(metavar="FILE", help="A list of words to add.")]
Boost = Annotated[float | None, Option(metavar="X", help="Nats for each added word: 0 by default.")]
Explain = Annotated[
    bool, Option("--explain", help="Show each change by the list, and each close call.")
]
Track = Annotated[int | None, Option(metavar="N", min=0, help="The audio track to read, from 0.")]
Output = Annotated[Path | None, Option(metavar="FILE", help="Write the results here.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
Device = Annotated[str, Option(metavar="D", help="cpu, cuda or cuda:1.")]
Ray = Annotated[
    str | None, Option(metavar="ADDRESS|local", help="Share a manifest among a cluster's workers.")
]
