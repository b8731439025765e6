"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from engine.names import Units, Up

UnitsOption = Annotated[Units | None, Option(help="The scan's units. Default: those of its CRS, or else metres.")]
UpOption = Annotated[Up | None, Option(help="The axis that points to the sky. Default: z.")]
DeviceOption = Annotated[str | None, Option(help="cpu, cuda or cuda:N. Default: a GPU if there is one.")]
ModelOption = Annotated[
    Path | None, Option(help="haenet, dfsnet, or weights from `pomarium train`. Default: the shipped ones that suit.")
]
