import numpy as np
import pytest

from engine.names import System
from engine.orchard.segment import segment_scan
from engine.pruning.building import expected_leaves_m2, flatten
from engine.pruning.limbs import Limb
from engine.pruning.lines import resampled
from engine.pruning.results import plan_scan
from engine.pruning.rules import Rules
from engine.pruning.tree import Tree
from engine.simulate.row import RowPlan
from engine.simulate.truth import Visit, simulate


def straight(base_m, diameter_mm, length_m, angle_deg, bearing_deg):
    angle, bearing = np.radians([angle_deg, bearing_deg])
    heading = np.array([np.sin(angle) * np.cos(bearing), np.sin(angle) * np.sin(bearing), np.cos(angle)])
    line_m = resampled(np.array([base_m, base_m + length_m * heading]), 0.04)
    return Limb(line_m, np.full(len(line_m), diameter_mm / 2000), [], diameter_mm / 1000)


@pytest.fixture(scope="session")
def build():
    """Makes a bare tree in a row along x, on a 3 m trunk, whose limb ids start at 1.

    A limb is (place along its parent in m, diameter in mm, length in m, angle, bearing), then any limbs of its own.
    """

    def grow(bearer, limbs):
        for along_m, diameter_mm, length_m, angle_deg, bearing_deg, *own in limbs:
            base_m = bearer.line_m[min(round(along_m / 0.04), len(bearer.line_m) - 1)]
            bearer.children.append(grow(straight(base_m, diameter_mm, length_m, angle_deg, bearing_deg), own))
        return bearer

    def build(limbs, trunk_mm=50):
        arrays = flatten(grow(straight(np.zeros(3), trunk_mm, 3, 0, 0), limbs))
        node_m, node_limb = arrays[0], arrays[2]
        leaves_m2 = expected_leaves_m2(np.full(len(node_m), 0.04), node_limb, System.TALL_SPINDLE)
        crown = np.zeros((0, 3)), leaves_m2, np.full(len(node_m), np.nan), np.ones((2, len(node_m), 40))
        return Tree(1, 1, *arrays, *crown, node_m, np.array([1.0, 0]), 0.0, False, 1.0, 1.0)

    return build


@pytest.fixture(scope="session")
def winter_visit():
    return Visit(RowPlan(trees=3, dormant=True), seed=900_002, spacing_m=0.006, heading_deg=20)


@pytest.fixture(scope="session")
def winter(winter_visit):
    return simulate(winter_visit)


@pytest.fixture(scope="session")
def pruning(winter, model):
    return plan_scan(segment_scan(winter.truth.scan, model), Rules.of("tall-spindle"))
