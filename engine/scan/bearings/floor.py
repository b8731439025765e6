"""Look for the ground: a thin, filled sheet with things standing on it, and nothing under it."""

from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Floats
from engine.scan.bearings.patch import Patch, take_stretch

SEEDS = 48
SHEET = 0.04  # half the sheet's thickness, as a share of the height of what stands on it
FAIR = 3.0  # a strength that little but ground has
SQUARES = 7  # along each side of a sheet, to see how much of it is filled


@dataclass(frozen=True, eq=False)
class Floor:
    up: Floats  # (3,), a unit vector
    height: float  # of what stands on it, in the file's units
    strength: float  # about how many times fuller the sheet is than the layer of trunks over it


def find_floors(sample: Floats, whole: Patch) -> list[Floor]:
    """What could be the ground. Under a long row or a block, only a stretch of it is flat."""
    stretch = take_stretch(sample, whole)
    floors = sorted(_planes(stretch) if stretch else [], key=lambda floor: -floor.strength)[:12]
    for at, floor in enumerate(floors):  # A piece of a flat tree can pass for ground, but the whole of it cannot.
        plan = whole.xyz - np.outer(whole.xyz @ floor.up, floor.up)
        filled = _filled(plan @ np.linalg.eigh(np.cov(plan.T))[1][:, 1:], 0)
        if whole.sides[2] < 12 * floor.height:  # No tree is longer than that, and a block's alleys may be unscanned.
            floors[at] = replace(floor, strength=floor.strength * min(filled / 0.75, 1) ** 4)
    return floors if any(floor.strength >= FAIR for floor in floors) else _planes(whole)


def _planes(patch: Patch) -> list[Floor]:
    """Those that flat spots grow into."""
    xyz, roughness = patch.xyz.astype(np.float32), patch.spreads[:, 0] / patch.spreads[:, 1]
    products = (xyz[:, :, None] * xyz[:, None, :]).reshape(-1, 9)
    ups, through = _seeds(patch, roughness)
    for widen in (2, 2, 1.5, 1, 1):
        above, ups, height = _heights(xyz, ups, through)
        weights = (np.abs(above) <= widen * SHEET * height[:, None]).astype(np.float32)
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1)
        through = np.einsum("sn,ni->si", weights, xyz)
        moments = np.einsum("sn,in->si", weights, products.T.copy()).reshape(-1, 3, 3)
        axes = np.linalg.eigh(moments - through[:, :, None] * through[:, None])[1]
        ups = axes[:, :, 0]
    above, ups, height = _heights(xyz, ups, through)

    floors = []
    for layer, up, top, own_axes in zip(above / (SHEET * height[:, None]), ups, height, axes, strict=True):
        sheet, over = np.abs(layer) <= 1, layer > 2
        if min(sheet.sum(), over.sum()) < 20 or (layer < -2).mean() > min(0.03, 0.3 * sheet.mean()):
            continue
        trunks = min((np.abs(layer - middle) <= 1).mean() for middle in (2.5, 4))
        lying = ((np.abs(patch.directions[sheet, :, 0] @ up) > 0.85) & (roughness[sheet] < 0.3)).mean()
        filled = _filled(xyz[sheet] @ own_axes[:, 1:], top)
        # A flat tree's other limbs lie along its sheet, where trees on the ground stand out from it.
        upstanding = np.exp(25 * min(patch.standing(up)[over].mean() + 0.03, 0))
        strength = sheet.mean() / (trunks + 0.003) * lying * filled**2 * upstanding
        crowns = np.quantile(layer[over], 0.85) * SHEET / 0.68  # A few tall trees nearby do not count.
        floors.append(Floor(up.astype(float), float(top * min(crowns, 1)), float(strength)))
    return floors


def _seeds(patch: Patch, roughness: Floats) -> tuple[Floats, Floats]:
    """Normals and points of planes: at the flattest spots, and at each end of the file's axes and the cloud's own."""
    xyz = patch.xyz
    flat = np.argsort(roughness)[np.linspace(0, len(xyz) // 5, SEEDS).astype(int)]
    axes = np.vstack([np.eye(3), np.linalg.eigh(np.cov(xyz.T))[1].T])
    axes = np.vstack([axes, -axes])
    ends = np.argsort(xyz @ axes.T, axis=0)[len(xyz) // 30]
    return np.vstack([patch.directions[flat, :, 0], axes]).astype(np.float32), xyz[[*flat, *ends]].astype(np.float32)


def _heights(xyz: Floats, ups: Floats, through: Floats) -> tuple[Floats, Floats, Floats]:
    """Of each point over each plane; the planes' normals, turned to the fuller side; and the top of what is there."""
    above = np.einsum("si,in->sn", ups, xyz.T.copy()) - (ups * through).sum(axis=1, keepdims=True)
    side = np.where(above.sum(axis=1, keepdims=True) < 0, np.float32(-1), np.float32(1))
    above *= side
    top = len(xyz) * 99 // 100
    return above, ups * side, np.maximum(np.partition(above, top, axis=1)[:, top], 1e-20)


def _filled(places: Floats, height: float) -> float:
    """The share of its own box that a sheet covers. A bare tree can be as flat, but is mostly gaps."""
    low, high = np.quantile(places, [0.03, 0.97], axis=0)
    if (high - low).min() < 0.12 * height:
        return 0.0
    counts = np.histogram2d(places[:, 0], places[:, 1], SQUARES, np.column_stack([low, high]))[0]
    return float((counts >= 0.2 * counts.mean()).mean())
