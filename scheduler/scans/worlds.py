"""Known trees that share a frame, the Earth's or a block's own plan, and the ways to lay a capture among them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.arrays import Floats, Ints
from engine.orchard import identity
from engine.orchard.identity import SURE, Fit
from engine.orchard.likeness import Judge

UNRELATED = 3.0  # log odds that a scan with no CRS, whose coordinates happen to overlap, shows other trees


@dataclass(frozen=True, eq=False)
class Placement:
    pose: Floats  # from the capture's east_m and north_m to degrees
    floating: bool
    tree_ids: Ints  # the known tree that each found one is; -1 for a new one

    @property
    def matched(self) -> int:
        return int((self.tree_ids >= 0).sum())


@dataclass(frozen=True, eq=False)
class World:
    floating: bool
    trees: pd.DataFrame
    to_degrees: Floats
    judge: Judge

    def in_metres(self, pose: Floats) -> Floats:
        return pose @ np.linalg.inv(self.to_degrees)

    def named(self, fits: list[Fit]) -> list[tuple[Fit, bool]]:
        """With tree ids for rows and degrees for metres, so that fits in different worlds can be compared."""
        ids = np.append(self.trees.index, -1)
        return [(Fit(fit.pose @ self.to_degrees, ids[fit.same], fit.score), self.floating) for fit in fits]

    def fits_near(self, pose: Floats, reach_m: float, *, by_gps: bool) -> list[tuple[Fit, bool]]:
        return self.named(identity.fit_near(self.judge, self.in_metres(pose), reach_m, by_gps=by_gps))

    def fits_anywhere(self) -> list[tuple[Fit, bool]]:
        return self.named(identity.fit_anywhere(self.judge))

    def recognised(self) -> Placement | None:
        """The capture's place, if the look of its trees alone leaves no doubt."""
        options = contenders([each for each in self.fits_anywhere() if each[0].score > UNRELATED + SURE])
        return options[0] if len(options) == 1 else None


def contenders(fits: list[tuple[Fit, bool]]) -> list[Placement]:
    floating = dict(fits)
    return [Placement(fit.pose, floating[fit], fit.same) for fit in identity.contenders(list(floating))]
