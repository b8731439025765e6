"""What a grower acts on: tables, sheets, zones and the report."""

from collections.abc import Callable, Iterable

import pandas as pd
from reportlab.platypus import Flowable, PageBreak

from engine.errors import PomariumError
from scheduler import printing
from scheduler.crop import sheets
from scheduler.crop.block_crop import BlockCrop
from scheduler.crop.hand_counts import draw_trees, sheet_of
from scheduler.crop.summary import forecast_row
from scheduler.exporting.scope import Scope
from scheduler.exporting.zones import zones_of
from scheduler.orchard.places import for_maps
from scheduler.settings import read_settings

TREE = ["block", "tree", "row", "position"]


def forecast_table(scope: Scope) -> pd.DataFrame:
    table = pd.DataFrame([forecast_row(found) for found in scope.crops(calibrated_first=True)])
    return table.round(dict.fromkeys(table.select_dtypes(float), 1) | {"ratio": 4})


def thinning_table(scope: Scope) -> pd.DataFrame:
    tables = []
    for found in _with_targets(scope):
        heavy = _named(found, sheets.thinning_list(found))
        figures = heavy[["fruit", "target", "remove"]].round().astype(int)
        tables.append(
            heavy[[*TREE, "lon", "lat"]].assign(
                date=heavy.day,
                trunk_diameter_mm=heavy.trunk_mm,
                fruit_per_cm2=heavy.load.round(1),
                **figures,
                calibrated=found.calibration is not None,
                doubtful=heavy.doubtful,
            )
        )
    return pd.concat(tables)


def hand_count_table(scope: Scope) -> pd.DataFrame:
    """Once it is filled in, it can be imported."""
    tables = [_named(found, chosen).assign(date=found.round["last"]) for found, chosen in _sheets(scope)]
    return pd.concat(tables)[["block", "tree", "date", "hand_count", "lon", "lat"]].astype({"hand_count": "Int64"})


def zone_table(scope: Scope) -> pd.DataFrame:
    tables = [_zones(found, placed) for found in scope.crops() if len(placed := _placed(found))]
    if not tables:
        raise PomariumError("Zones need counted trees with a place on Earth. Place the scans on the Scans page.")
    return pd.concat(tables)


def _placed(found: BlockCrop) -> pd.DataFrame:
    return found.trees[found.trees.fruit.notna() & found.trees.lon.notna() & ~found.trees.floating]


def _zones(found: BlockCrop, trees: pd.DataFrame) -> pd.DataFrame:
    table = zones_of(trees, ["fruit", "remove"], found.settings.zones)
    table.insert(0, "block", found.block["name"])
    return table.assign(calibrated=found.calibration is not None)


def report_pdf(scope: Scope) -> bytes:
    from scheduler.crop.report import report  # matplotlib takes 0.3 s to load.

    return _pdf(scope, "Crop report", lambda us: (report(each, us) for each in scope.crops(calibrated_first=True)))


def thinning_pdf(scope: Scope) -> bytes:
    return _pdf(scope, "Thinning list", lambda us: (sheets.thinning_sheet(each, us) for each in _with_targets(scope)))


def hand_count_pdf(scope: Scope) -> bytes:
    return _pdf(scope, "Hand counts", lambda us: (sheets.hand_count_sheet(*each) for each in _sheets(scope)))


def _pdf(scope: Scope, title: str, blocks: Callable[[bool], Iterable[list[Flowable]]]) -> bytes:
    """Each block starts a page."""
    us = read_settings(scope.farm).us_units
    parts = [part for block in blocks(us) for part in (*block, PageBreak())]
    return printing.as_pdf(title + " (simulated demo)" * scope.farm.is_demo, parts[:-1], us=us)


def _with_targets(scope: Scope) -> list[BlockCrop]:
    """A block with no targets must not pass for one that needs no thinning."""
    for found in (crops := scope.crops()):
        if found.trees.target.isna().all():
            raise PomariumError(
                f"{found.block['name']}: its trees have no targets. Give its training system on the Blocks page, "
                "or choose another block with --block."
            )
    return crops


def _sheets(scope: Scope) -> list[tuple[BlockCrop, pd.DataFrame]]:
    """The trees are chosen now, unless they were before."""
    pairs = []
    for found in scope.crops():
        with scope.farm.database.connect() as conn:
            fresh = sheet_of(conn, found).seed.isna().all() and found.calibration is None
        if fresh:
            draw_trees(scope.farm, found)
        with scope.farm.database.connect() as conn:
            pairs.append((found, sheet_of(conn, found)))
    return pairs


def _named(found: BlockCrop, trees: pd.DataFrame) -> pd.DataFrame:
    return for_maps(trees).assign(block=found.block["name"], tree=trees.name)
