"""Routes that layers load their data from. Inline, 50,000 trees would be sent again on every click."""

import numpy as np
import pandas as pd
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from dashboard import data
from dashboard.colours import MEASURES, colours
from scheduler.farm import Farm


def trees_url(block_id: int, revision: int, column: str) -> str:
    return f"/layers/trees/{block_id}/{revision}/{column}"


def points_url(scan_id: int, tree_number: int) -> str:
    return f"/layers/points/{scan_id}/{tree_number}"


def layer_routes(farm: Farm) -> list[Route]:
    def trees(request: Request) -> Response:
        block_id, column = request.path_params["block_id"], request.path_params["column"]
        known = data.all_blocks(farm)
        if block_id not in known.index or column not in {measure.column for measure in MEASURES.values()}:
            raise HTTPException(404)
        block = data.block_trees(farm, block_id, known.revision[block_id])
        marks = block[["id", "tree"]].assign(
            lon=block.map_lon,
            lat=block.map_lat,
            fruit=(block.fruit_count.astype("string") + " fruit").fillna("not counted"),
            size=(", " + block.fruit_diameter_mm.round().astype("Int64").astype("string") + " mm").fillna(""),
        )
        marks[["r", "g", "b"]] = colours(block[column])
        return _json(marks, digits=8)

    def points(request: Request) -> Response:
        try:
            cloud, _ = data.preview(farm, request.path_params["scan_id"], request.path_params["tree_number"])
        except (KeyError, OverflowError) as error:
            raise HTTPException(404) from error
        table = pd.DataFrame(cloud["xyz_m"].astype(np.float64), columns=list("xyz"))
        table[["r", "g", "b"]] = cloud["rgb"]
        return _json(table, digits=3)

    return [
        Route("/layers/trees/{block_id:int}/{revision:int}/{column}", trees),
        Route("/layers/points/{scan_id:int}/{tree_number:int}", points),
    ]


def _json(table: pd.DataFrame, digits: int) -> Response:
    return Response(table.to_json(orient="records", double_precision=digits), media_type="application/json")
