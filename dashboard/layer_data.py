"""Routes that layers load their data from. Inline, 50,000 trees would be sent again on every click."""

import os
import re
from collections.abc import Callable
from functools import partial
from urllib.parse import urlencode

import numpy as np
import pandas as pd
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from dashboard import canopy_data, data
from dashboard.caching import shared
from dashboard.colours import MEASURES
from dashboard.units import unit
from dashboard.wording import THINGS
from engine.names import Standing
from scheduler.farm import Farm
from scheduler.orchard.yields import View
from scheduler.settings import read_settings

SPREAD_CELLS = 200
SATELLITE_STYLE = "/layers/satellite.json"
ESRI = "https://server.arcgisonline.com/ArcGIS/rest/services/World_Imagery/MapServer/tile/{z}/{y}/{x}"
ESRI_CREDIT = "Esri, Maxar, Earthstar Geographics and the GIS User Community"


def satellite_tiles() -> tuple[str, str]:
    """Their address, and the credit that they need."""
    own = os.environ.get("POMARIUM_SATELLITE_TILES")
    return (own, os.environ.get("POMARIUM_SATELLITE_CREDIT", "")) if own else (ESRI, ESRI_CREDIT)


def trees_url(at: data.Revisions, view: View, against: View | None, us: bool) -> str:
    """It changes whenever its content would, and holds every colouring, so that changing colour fetches nothing."""
    blocks = {"blocks": "_".join(str(key) for key, _ in at), "at": sum(revision for _, revision in at)}
    return "/layers/trees?" + urlencode(blocks | {"view": view, "against": against or "", "us": int(us)})


def points_url(preview: str, tree_number: int) -> str:
    return f"/layers/points/{preview}/{tree_number}"


def layer_routes(farm: Farm) -> list[Route]:
    def trees(request: Request) -> pd.DataFrame:
        asked = request.query_params
        view, against = View.parse(asked["view"]), View.parse(asked["against"]) if asked["against"] else None
        at = data.revisions(farm, list(map(int, asked["blocks"].split("_"))))
        if "gone" in asked:
            gone = data.compared(farm, at, view, against).loc[lambda table: table.status == Standing.MISSING]
            return pd.DataFrame({"x": gone.map_lon, "y": gone.map_lat, "t": "×"})
        return _marks(farm, at, view, against, asked["us"] == "1", data.score_pulse(farm))

    def points(request: Request) -> pd.DataFrame:
        if not re.fullmatch(r"[\w-]+\.npz", request.path_params["name"]):
            raise ValueError
        cloud, _ = data.preview(farm, request.path_params["name"], request.path_params["tree_number"])
        table = pd.DataFrame(cloud["xyz_m"].astype(np.float64).round(3), columns=list("xyz"))
        table[["r", "g", "b"]] = cloud["rgb"]
        return table

    def satellite(request: Request) -> Response:
        if not read_settings(farm).satellite:
            raise HTTPException(404)
        source = {"type": "raster", "tiles": [satellite_tiles()[0]], "tileSize": 256, "maxzoom": 19}
        layer = {"id": "photo", "type": "raster", "source": "photo"}
        return JSONResponse({"version": 8, "sources": {"photo": source}, "layers": [layer]})

    return [
        Route("/layers/trees", as_json(trees)),
        Route("/layers/canopy", as_json(partial(canopy_data.marks, farm))),
        Route("/layers/points/{name}/{tree_number:int}", as_json(points)),
        Route(SATELLITE_STYLE, satellite),
    ]


@shared(most=4)
def _marks(
    farm: Farm, at: data.Revisions, view: View, against: View | None, us: bool, scored_at: object
) -> pd.DataFrame:
    """With short keys: i id, n name, t text, d to review, g gone, and c0, c1, ... for each measure's colour."""
    trees, things = data.compared(farm, at, view, against), THINGS[view.stage]
    size, gone = unit("mm", us), trees.status == Standing.MISSING
    sizes = trees.fruit_diameter_mm.round()
    text = (
        (trees["count"].astype("str") + f" {things}").fillna("not counted").mask(gone, "missing")
        + (", about " + trees.estimate.round().astype("Int64").astype("str") + " in all").fillna("")
        + (" (was " + trees.before.astype("str") + ")").fillna("")
        + (", pruning " + trees.score.dropna().round(2).astype("str")).reindex(trees.index, fill_value="")
        + sizes.map({mm: f", {size.text(mm)}" for mm in sizes.dropna().unique()}).astype("str").fillna("")
    )
    marks = {"i": trees.index, "n": trees.name, "t": text, "x": trees.map_lon, "y": trees.map_lat}
    colours = {
        f"c{n}": each.packed(trees[each.column])
        for n, each in enumerate(MEASURES.values())
        if n == 0 or trees[each.column].notna().any()
    }
    return pd.DataFrame(marks | colours | {"d": trees.doubtful.astype(int), "g": gone.astype(int)})


def _spread(marks: pd.DataFrame) -> pd.Series:
    """One mark in each cell of a grid over the map."""
    places = marks[["x", "y"]]
    return ~(places // (np.ptp(places, axis=0).max() / SPREAD_CELLS + 1e-9)).duplicated()


def as_json(table_for: Callable[[Request], pd.DataFrame]) -> Callable[[Request], Response]:
    def answer(request: Request) -> Response:
        try:
            table = table_for(request)
        except (KeyError, ValueError, OSError) as error:
            raise HTTPException(404) from error
        if (few := request.query_params.get("few")) and len(table):
            table = table[(table.d > 0) | (_spread(table) if few == "spread" else False)]
        return Response(table.to_json(orient="records", double_precision=7), media_type="application/json")

    return answer
