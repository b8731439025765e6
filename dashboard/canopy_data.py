"""What the Canopy page and its map read."""

from datetime import date
from urllib.parse import urlencode

import pandas as pd
import streamlit as st
from starlette.requests import Request

from dashboard import data
from dashboard.caching import shared
from dashboard.colours import CANOPY_MEASURES, Measure
from dashboard.colours import MEASURES as YIELD_MEASURES
from dashboard.units import unit
from engine.names import Standing
from scheduler.farm import Farm
from scheduler.orchard.canopies import canopy_figures, spots_beside

MEASURES = CANOPY_MEASURES | {
    "Height": YIELD_MEASURES["Height"],
    "Removed": Measure("removed_pct", "Canopy removed by pruning, %"),
}


@shared(most=4)
def figures(farm: Farm, at: data.Revisions, day: str, prunings: object) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The trees as last measured by that day, or by now; and the spots beside them, with their places on the map."""
    listed = data.all_surveys(farm)
    listed = listed[listed.block_id.isin(dict(at)) & ~listed.withdrawn]
    so_far = listed[listed.day <= date.fromisoformat(day)] if day else listed
    trees = data.ask(farm, canopy_figures, data.block_trees(farm, at), so_far)
    spots = data.ask(farm, spots_beside, trees.capture_id.dropna().unique(), trees)
    beside = trees.loc[spots.tree_id].reset_index()
    places = {f"map_{name}": spots[name] - beside[name] + beside[f"map_{name}"] for name in ("lon", "lat")}
    return trees.assign(removed_pct=100 * trees.removed_share), spots.assign(name=beside.name, **places)


def marks_url(trees: pd.DataFrame, at: data.Revisions, day: str) -> str:
    """It changes whenever its content would."""
    asked = {
        "blocks": "_".join(str(key) for key, _ in at),
        "day": day,
        "us": int(st.session_state["settings"].us_units),
    }
    return "/layers/canopy?" + urlencode(asked | {"at": f"{sum(dict(at).values())}_{trees.removed_pct.sum():.1f}"})


def marks(farm: Farm, request: Request) -> pd.DataFrame:
    """With the keys that the map of trees reads."""
    asked = request.query_params
    at = data.revisions(farm, list(map(int, asked["blocks"].split("_"))))
    trees, _ = figures(farm, at, asked["day"], data.score_pulse(farm))
    gone, volume = trees.status == Standing.MISSING, unit("m3", asked["us"] == "1")
    table = pd.DataFrame({"i": trees.index, "n": trees.name, "x": trees.map_lon, "y": trees.map_lat, "d": 0})
    if "gone" in asked:
        return table[gone].assign(t="×")
    text = volume.of(trees.canopy_volume_m3).round(volume.digits).astype("str") + f" {volume.label}"
    colours = {f"c{number}": each.packed(trees[each.column]) for number, each in enumerate(MEASURES.values())}
    return table.assign(t=text.fillna("not measured").mask(gone, "missing"), g=gone.astype(int), **colours)
