"""The demo's outlines and tables, written as a grower's files would be and imported like them."""

import io
import json
from collections.abc import Callable
from typing import Any

import pandas as pd
from pyproj import Transformer
from sqlalchemy import Connection

from engine.names import System
from scheduler.demo.crop import crop_records
from scheduler.demo.plan import DEMO_BLOCKS, TREE_GAP_M, UTM_32N
from scheduler.details import Details
from scheduler.farm import Farm
from scheduler.importing import take_in


def simulate_records(
    farm: Farm, request: dict[str, Any], report: Callable[[float], None]
) -> Callable[[Connection], None]:
    year = request["year"]
    give(farm, "simulated-outlines.geojson", json.dumps(_outlines()))
    for name, table in {"blocks": _blocks(), "seasons": _seasons(year)}.items():
        give(farm, f"simulated-{name}.csv", table.to_csv(index=False))
    for name, table in crop_records(farm, year).items():
        give(farm, f"simulated-{name}.csv", table.to_csv(index=False))
    return lambda conn: None


def give(farm: Farm, name: str, text: str) -> None:
    take_in(farm, io.BytesIO(text.encode()), Details(name))


def _outlines() -> dict[str, Any]:
    to_degrees, features = Transformer.from_crs(UTM_32N, 4326, always_xy=True), []
    for name, block in DEMO_BLOCKS.items():
        end_m, last = block.trees * TREE_GAP_M, block.rows + 0.5
        corners = [(-1.2, 0.5), (end_m, 0.5), (end_m, last), (-1.2, last), (-1.2, 0.5)]
        ring = [to_degrees.transform(*block.place_m(*corner)) for corner in corners]
        features.append(
            {"type": "Feature", "properties": {"name": name}, "geometry": {"type": "Polygon", "coordinates": [ring]}}
        )
    return {"type": "FeatureCollection", "features": features}


def _blocks() -> pd.DataFrame:
    table = pd.DataFrame({"block": list(DEMO_BLOCKS), "timezone": "Europe/Berlin", "system": System.TALL_SPINDLE})
    planted = [block.rows * block.trees for block in DEMO_BLOCKS.values()]
    return table.assign(cultivar=table.block.str.removeprefix("Demo "), planted_trees=planted)


def _seasons(year: int) -> pd.DataFrame:
    days = {"full_bloom": "04-24", "thinned": "06-15", "harvest": "09-15"}
    rows = [
        {"block": name, "year": y} | {k: f"{y}-{day}" for k, day in days.items()}
        for name in DEMO_BLOCKS
        for y in (year - 1, year)
    ]
    return pd.DataFrame(rows)
