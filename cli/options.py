"""Options that several commands share."""

import re
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from engine.names import METRES, Scale, Units, Up

UnitsOption = Annotated[Units | None, Option(help="The scan's units. Default: as its file or its points show.")]
UpOption = Annotated[Up | None, Option(help="The axis that points to the sky. Default: as the points show.")]
ScaleOption = Annotated[
    str | None,
    Option(
        metavar="FILE=TRUE",
        help="For a cloud from photographs, one distance in the file and in truth: 0.83=2.5m. It is levelled too.",
    ),
]
DeviceOption = Annotated[str | None, Option(help="cpu, cuda or cuda:N. Default: a GPU if there is one.")]
ClusterOption = Annotated[
    str | None,
    Option(metavar="ADDRESS", envvar="POMARIUM_CLUSTER", help="A Dask scheduler, whose workers then run the network."),
]
ModelOption = Annotated[
    Path | None, Option(help="haenet, dfsnet, or weights from `pomarium train`. Default: the shipped ones that suit.")
]


def scaled(units: Units | None, scale: str | None) -> Scale | None:
    """What --units and --scale say together."""
    if scale is None:
        return units
    if units:
        raise BadParameter("Give --units or --scale, not both.")
    number = r"(\d+\.?\d*|\.\d+)"
    given = re.fullmatch(f"{number}={number}({'|'.join(Units)})", scale.lower().replace(" ", ""))
    if not given or not 1e-6 < (size_m := float(given[2]) * METRES[Units(given[3])] / (float(given[1]) or 1e99)) < 1e6:
        raise BadParameter("Write --scale as a distance in the file, =, and its true length: 0.83=2.5m or 0.83=8ft.")
    return str(size_m)
