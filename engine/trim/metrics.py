"""How well found wood and its instances match the truth."""

from dataclasses import dataclass, field

import cv2
import numpy as np
from skimage.morphology import skeletonize

from engine.arrays import Bools, Floats, Ints
from engine.pruning.lines import summed_from_root
from engine.trim.found import Found
from engine.trim.plans import nearest_bark

TOLERANCE = 0.005  # of the picture's diagonal, between centre lines that match
LEAST_PIXELS = 60  # of an instance, found or true: about 10 cm of shoot


def _f1(precision: float, recall: float) -> float:
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def _share(of: Bools, inside: Bools) -> float:
    return float(inside[of].mean()) if of.any() else 0.0


def wood_scores(found: Bools, truth: Bools) -> dict[str, float]:
    lines = skeletonize(found), skeletonize(truth)
    reach_px = TOLERANCE * np.hypot(*truth.shape)
    near = [cv2.distanceTransform((~x).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE) <= reach_px for x in lines]
    precision, recall = _share(lines[0], near[1]), _share(lines[1], near[0])
    return {
        "pixel_f1": _f1(_share(found, truth), _share(truth, found)),
        "centre_line_precision": precision,
        "centre_line_recall": recall,
        "centre_line_f1": _f1(precision, recall),
    }


def instances(found: Found) -> Ints:
    """(H, W): 0 for no wood, 1 for the trunk, then a number for each limb on the trunk with all that it bears."""
    limb = 1 + summed_from_root(np.arange(len(found.parent)) * (found.parent == 0) * 1.0, found.parent).astype(int)
    at, labels = np.nonzero(found.chance > 0.5), np.zeros(found.chance.shape, int)
    node, _ = nearest_bark(found.node_px, found.width_px / 2, np.column_stack(at[::-1]))
    labels[at] = limb[found.node_branch[node]]
    return labels


def average_precision(sureness: Floats, right: Bools, wanted: int) -> float:
    """The area under the envelope of precision against recall."""
    right = right[np.argsort(-sureness, kind="stable")]
    precision = np.cumsum(right) / np.arange(1, len(right) + 1)
    return float(np.maximum.accumulate(precision[::-1])[::-1][right].sum() / max(wanted, 1))


@dataclass
class Tally:
    """F1 is the mean over pictures. Instances are pooled, and match at an IoU over a half."""

    scores: list[dict[str, float]] = field(default_factory=list)
    claims: list[tuple[bool, float, bool]] = field(default_factory=list)  # whether a trunk, how sure, whether right
    wanted: list[bool] = field(default_factory=list)  # whether each true instance is a trunk
    no_tree: int = 0

    def add(self, wood: Bools | None, truth: Bools) -> None:
        self.no_tree += wood is None
        self.scores.append(wood_scores(np.zeros_like(truth) if wood is None else wood, truth))

    def add_instances(self, found: Found | None, truth: Ints) -> None:
        true_sizes = np.bincount(truth.ravel())
        self.wanted += [number == 1 for number in np.flatnonzero(true_sizes >= LEAST_PIXELS) if number]
        if found is None:
            return
        labels = instances(found)
        sizes, mass = np.bincount(labels.ravel()), np.bincount(labels.ravel(), found.chance.ravel())
        shared = np.zeros((len(sizes), len(true_sizes)))
        np.add.at(shared, (labels[labels > 0], truth[labels > 0]), 1)
        matched = (shared > 0.5 * (sizes[:, None] + true_sizes - shared)) & (true_sizes >= LEAST_PIXELS)
        for number in np.flatnonzero(sizes[1:] >= LEAST_PIXELS) + 1:
            right = matched[number, 1:2] if number == 1 else matched[number, 2:]
            self.claims.append((number == 1, mass[number] / sizes[number], bool(right.any())))

    def summary(self) -> dict[str, float]:
        figures = {name: float(np.mean([each[name] for each in self.scores])) for name in self.scores[0]}
        if self.wanted:
            trunk, sureness, right = np.reshape(self.claims, (-1, 3)).T
            for name, kind in (("trunk", True), ("branch", False)):
                own = trunk == kind
                figures[f"{name}_ap50"] = average_precision(sureness[own], right[own] > 0, self.wanted.count(kind))
            figures["map50"] = (figures["trunk_ap50"] + figures["branch_ap50"]) / 2
        return {"pictures": len(self.scores), "no_tree": self.no_tree} | {k: round(x, 3) for k, x in figures.items()}
