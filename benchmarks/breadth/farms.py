"""The files of a made-up farm. Its counts are random; its readings, scans and photo are simulated."""

from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from engine.names import System
from engine.simulate.foliage import Case
from engine.simulate.photos.palettes import colours
from engine.simulate.photos.scenes import Library, compose, photograph
from engine.simulate.row import RowPlan
from engine.simulate.seasons import season_readings
from engine.simulate.truth import Visit, simulate

ROW_TREES, BLOCK_ROWS, LAST_YEAR = 100, 50, 2025
LATITUDE, LONGITUDE = 50.0, 7.0


@dataclass(frozen=True)
class Size:
    trees: int
    years: int  # of counts, and of a fifth of the trees' prunings
    sensed_trees: int  # with seven sensors each
    days: int  # of hourly readings
    scanned_trees: int
    photo_px: tuple[int, int]


SIZES = {"small": Size(1, 1, 1, 1, 1, (600, 800)), "large": Size(50_000, 5, 8, 5 * 365, 24, (3000, 4000))}


def planting(count: int) -> pd.DataFrame:
    row, position = np.divmod(np.arange(count), ROW_TREES)
    block, row = np.divmod(row, BLOCK_ROWS)
    trees = pd.DataFrame({"block": [f"Block {n + 1}" for n in block], "row": row + 1, "position": position + 1})
    lon, lat = LONGITUDE + (position + block % 5 * 110) * 1.5e-5, LATITUDE + (row + block // 5 * 53) * 3e-5
    return trees.assign(lon=lon.round(7), lat=lat.round(7))


def crop_tables(count: int, years: int, seed: int) -> dict[str, pd.DataFrame]:
    """In the order to import them, with all that a forecast and a thinning list need."""
    rng, trees, seasons = np.random.default_rng(seed), planting(count), range(LAST_YEAR + 1 - years, LAST_YEAR + 1)
    felled, blocks, tables = rng.random(count), trees.drop_duplicates("block")[["block", "lat", "lon"]], {}
    felled[0] = 1
    tables["blocks"] = blocks.assign(system=System.TALL_SPINDLE, planted_trees=count // len(blocks), timezone="UTC")
    for age, year in enumerate(seasons):
        found = {"fruit": rng.poisson(90, count), "fruit_size": rng.normal(70, 4, count).round(1)}
        status = np.where(felled < 0.01 * age, "missing", "counted")
        tables[f"counts, {years - 1 - age} years ago"] = trees.assign(date=f"{year}-08-20", status=status, **found)
    chosen, each_year = _named(trees[felled > 0.05].groupby("block").head(15)), pd.DataFrame({"year": seasons})
    chosen = chosen.merge(each_year, how="cross")
    tables["hand counts"] = chosen.assign(
        date=_on(chosen.pop("year"), "08-21"), hand_count=rng.poisson(115, len(chosen))
    )
    dates = blocks[["block"]].merge(each_year, how="cross")
    tables["seasons"] = dates.assign(
        full_bloom=_on(dates.year, "04-24"), harvest=_on(dates.year, "09-15"), harvest_kg=1e5
    )
    return tables


def pruning_tables(size: Size, seed: int) -> dict[str, pd.DataFrame]:
    pruned, last_day = _named(planting(max(size.trees // 5, 1))), date(LAST_YEAR, 9, 1)
    cases = {
        name: (list(Case)[n % len(Case)], date(LAST_YEAR, 7, 10))
        for n, name in enumerate(pruned.tree[: size.sensed_trees])
    }
    days = last_day - timedelta(size.days - 1), last_day
    readings, hung = season_readings(
        cases, *days, system=System.TALL_SPINDLE, latitude=LATITUDE, longitude=LONGITUDE, seed=seed
    )
    years = range(LAST_YEAR + 1 - size.years, LAST_YEAR + 1)
    prunings = pd.concat(pruned.assign(date=f"{year}-07-10", crew="ABC"[year % 3]) for year in years)
    return {"sensors": hung.assign(block="Block 1"), "prunings": prunings, "readings": readings}


def write_files(folder: Path, size: Size, seed: int) -> list[Path]:
    """Returns the tables. Beside them are row.laz, bare.laz, tile.laz and photo.jpg."""
    folder.mkdir(parents=True)
    tables = crop_tables(size.trees, size.years, seed) | pruning_tables(size, seed)
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    rows = {"row": RowPlan(trees=size.scanned_trees), "bare": RowPlan(trees=size.scanned_trees, dormant=True)}
    for name, plan in (rows | {"tile": RowPlan(trees=4)}).items():
        simulate(Visit(plan, seed=seed, spacing_m=0.006)).save(folder / f"{name}.laz")
    rng, library = np.random.default_rng(seed), Library.render(1, seed)
    scene, _ = compose(rng, library, library.trees[0], colours(rng), 552)
    Image.fromarray(photograph(rng, scene)).resize(size.photo_px).save(folder / "photo.jpg", quality=92)
    return [folder / f"{name}.csv" for name in tables]


def _named(trees: pd.DataFrame) -> pd.DataFrame:
    return trees[["block"]].assign(tree=trees.row.astype(str) + "-" + trees.position.astype(str))


def _on(years: pd.Series, day: str) -> pd.Series:
    return years.astype(str) + f"-{day}"
