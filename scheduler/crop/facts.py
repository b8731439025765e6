"""What a grower tells of a block, at the moment that an estimate needs it."""

from dataclasses import asdict, replace
from typing import Any

import pandas as pd

from db import crop
from db.connect import writing
from engine.crop.settings import CropSettings
from scheduler.farm import Farm
from scheduler.orchard.blocks import store_blocks, store_seasons
from scheduler.tables import kinds
from scheduler.tables.check import check_rows


def change_settings(farm: Farm, block_id: int, **values: Any) -> None:
    with writing(farm.database) as conn:
        wanted = asdict(replace(CropSettings(**crop.all_settings(conn).get(block_id, {})), **values))
        changed = {name: value for name, value in wanted.items() if value != getattr(CropSettings, name)}
        crop.put_settings(conn, block_id, changed)


def tell_of_block(farm: Farm, block: str, **facts: Any) -> None:
    """Under the columns of the blocks table. One that is None stays as it is."""
    rows = check_rows(pd.DataFrame([{"block": block, **facts}]), kinds.BLOCKS, "The block")
    with writing(farm.database) as conn:
        store_blocks(conn, rows)


def tell_of_season(farm: Farm, block: str, year: int, **facts: Any) -> None:
    rows = check_rows(pd.DataFrame([{"block": block, "year": year, **facts}]), kinds.SEASONS, "The season")
    with writing(farm.database) as conn:
        store_seasons(conn, rows)
