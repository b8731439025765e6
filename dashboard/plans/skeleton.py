"""A tree's skeleton in 3D."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pydeck as pdk

from dashboard import maps
from dashboard.colours import Measure
from engine.arrays import Bools, Floats
from engine.pruning.tree import Tree

Colour = tuple[int, int, int]
WOOD, CUT, KEPT, DEAD, WAITS = (150, 135, 115), (213, 60, 0), (0, 114, 178), (40, 40, 40), (230, 175, 0)
PALE, LEARNED_CUT, LEARNED_KEPT = (205, 200, 190), (170, 50, 170), (0, 158, 115)
LIGHT = Measure("light", "Light on the leaves, % of full sun", scale="plasma", fixed=(0, 100))
MOST_SPOTS = 4000


def key_html(colours: Mapping[str, Colour]) -> str:
    parts = (f"<span><b style='color: rgb{colour}'>━</b> {name}</span>" for name, colour in colours.items())
    return f"<div style='display: flex; flex-wrap: wrap; gap: .2rem .9rem; font-size: .9rem'>{''.join(parts)}</div>"


def limb_paths(tree: Tree, colours: list[Colour | None], words: list[str]) -> list[dict[str, Any]]:
    """A path for each stretch of a limb whose nodes share a colour. Nodes with none are left out."""
    paths, node_m = [], tree.node_m.astype(float).round(3).tolist()
    for limb, (first, stop) in enumerate(zip(tree.first_node[:-1], tree.first_node[1:], strict=True)):
        starts = [first, *(node for node in range(first + 1, stop) if colours[node] != colours[node - 1])]
        facts = {"limb": int(tree.limb_ids[limb]), "words": words[limb]}
        for start, end in zip(starts, [*starts[1:], stop], strict=True):
            if colours[start]:
                width_m = round(float(np.median(tree.node_diameter_mm[start:end])) / 1000, 4)
                path = node_m[max(start - 1, first) : end]
                paths.append(facts | {"path": path, "colour": colours[start], "width": width_m})
    return paths


def light_spots(tree: Tree, light: Floats, leafy: Bools) -> pd.DataFrame:
    rows = np.flatnonzero(leafy)
    rows = rows[:: len(rows) // MOST_SPOTS + 1]
    spots = pd.DataFrame(tree.spot_m[rows].astype(float).round(2), columns=list("xyz"))
    spots[list("rgb")] = LIGHT.colours(pd.Series(100 * light[rows]))
    return spots


def tree_view(tree: Tree, paths: list[dict[str, Any]], name: str, spots: pd.DataFrame | None = None) -> pdk.Deck:
    """`name` is that of the layer of limbs."""
    look = {
        "get_color": "colour",
        "get_width": "width / 2",
        "width_min_pixels": 2,
        "billboard": True,
        "cap_rounded": True,
    }
    picking = {"pickable": True, "auto_highlight": True, "highlight_color": [255, 0, 200, 160]}
    layers = [pdk.Layer("PathLayer", paths, id=name, joint_rounded=True, **look, **picking)]
    if spots is not None:
        leaves = {"get_position": "[x, y, z]", "get_color": "[r, g, b]", "point_size": 5, "material": False}
        layers.append(pdk.Layer("PointCloudLayer", spots, id="leaves", **leaves))
    return maps.orbiting(layers, tree.node_m, "{words}")
