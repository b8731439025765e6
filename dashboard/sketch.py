"""A plan on which a user taps places: an outline's corners, a scan's ends, a tree."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import streamlit as st

from dashboard.layer_data import satellite_tiles
from dashboard.maps import outline_rings
from engine.arrays import Floats
from engine.orchard.poses import apply, to_degrees

HTML = """<main><canvas></canvas>
<nav><button title="Zoom in">+</button><button title="Zoom out">−</button><button>Undo</button></nav></main>"""
CSS = """
canvas {width: 100%; height: 100%; display: block; touch-action: none; cursor: crosshair; background: #f0f2e8}
main {position: relative; height: 420px}
nav {position: absolute; top: 8px; right: 8px}
button {min-width: 36px; height: 36px; margin-left: 4px; background: white; border: 1px solid #ccc; font: inherit}
"""
BORDER_M, EMPTY_M, HEIGHT_PX = 4, 250, 420

_plan = st.components.v2.component(
    "sketch", html=HTML, css=CSS, js=Path(__file__).with_suffix(".js").read_text("utf-8")
)


def sketch(
    key: str,
    trees: pd.DataFrame,
    blocks: pd.DataFrame,
    most: int = 0,
    *,
    labels: Sequence[str] = (),
    marks: Floats | None = None,
) -> list[list[float]]:
    """The places tapped so far, as longitude and latitude.

    Args:
        trees: Known ones to show, all on the Earth or all on one block's own plan.
        blocks: For their outlines and places; none for a block's own plan.
        marks: Other places to show, and to start the view on.
    """
    rings, places = outline_rings(blocks), trees[["lon", "lat"]].to_numpy()
    shown = np.vstack([places, *rings]) if marks is None else marks
    border_m = BORDER_M if len(shown) else EMPTY_M
    shown = shown if len(shown) else blocks[["lon", "lat"]].dropna().to_numpy()
    if not len(shown):
        st.info("There is nothing to find the place by. Give the block its latitude and longitude on the Blocks page.")
        return []
    low, high = shown.min(axis=0), shown.max(axis=0)
    tiles, credit = satellite_tiles() if st.session_state["settings"].satellite and len(blocks) else (None, "")
    content = {
        "bounds": [apply(to_degrees(low), [-border_m] * 2).tolist(), apply(to_degrees(high), [border_m] * 2).tolist()],
        "trees": places.round(8).tolist(),
        "names": trees.name.tolist(),
        "outlines": rings,
        "marks": [] if marks is None else marks.tolist(),
        "labels": list(labels),
        "tiles": tiles,
        "most": most,
    }
    points = _plan(
        key=key, data=content, default={"points": []}, on_points_change=lambda: None, height=HEIGHT_PX
    ).points
    if credit:
        st.caption(f"Imagery: {credit}")
    return list(points)
