"""What `train` or `evaluate` was given, and the steps that several networks share."""

import shlex
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from typer import BadParameter

from cli.console import progress_bar
from cli.options import scaled
from engine.names import Units, Up

if TYPE_CHECKING:
    from engine.scan.labelled import LabelledScan

READING = {"scans", "units", "up", "scale"}
COURSE = {"steps", "voxels", "batches", "learning_rate", "seed", "start_from", "device"}


@dataclass(frozen=True)
class Asked:
    """None stands for the network's own default."""

    scans: list[Path]
    device: str | None
    weights: Path | None  # to start from, or to judge
    units: Units | None
    up: Up | None
    scale: str | None
    options: dict[str, Any]  # the others that were given

    @property
    def command(self) -> str:
        return shlex.join(["pomarium", *sys.argv[1:]])

    def settings(self, *names: str) -> dict[str, Any]:
        return {name: self.options[name] for name in names if name in self.options}

    def labelled(self, split: str) -> Iterator["LabelledScan"]:
        from engine.scan.labelled import find_labelled, load_labelled

        if split == "val" and not self.scans:
            raise BadParameter("Give either labelled scans or another --network.")
        paths = find_labelled(self.scans, split)
        with progress_bar("Evaluating" if split == "val" else "Reading") as report:
            for done, path in enumerate(paths, 1):
                yield load_labelled(path, scaled(self.units, self.scale), self.up)
                report(done / len(paths))
