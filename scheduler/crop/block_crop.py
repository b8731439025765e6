"""A block's crop by one round of surveys: the fruit on its trees, and what it will pick."""

from dataclasses import dataclass
from enum import Enum, auto
from math import hypot

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from db import crop, trees
from db.models.captures import Source
from engine.arrays import Floats
from engine.crop.calibration import Calibration
from engine.crop.estimate import Estimate
from engine.crop.forecast import harvest_kg, weight_g
from engine.crop.sampling import Sample, at_ends, expand, sample_of
from engine.crop.settings import CropSettings
from scheduler.crop.ledger import Ledger
from scheduler.crop.tree_crop import growth_after, with_crop
from scheduler.orchard.yields import View, in_walking_order, surveys_in, tree_figures


class Lack(Enum):
    """Why there is no forecast."""

    DATES = auto()
    TOO_EARLY = auto()
    PICKED = auto()
    SIZES = auto()


@dataclass(frozen=True, eq=False)
class Forecast:
    kg: Estimate
    mean_g: float  # at harvest
    fruit_g: Floats | None  # of each fruit that was measured, at harvest; None where a table gave only means
    measured: bool = True  # or else the weight is the block's target


@dataclass(frozen=True, eq=False)
class BlockCrop:
    block: pd.Series
    settings: CropSettings
    round: pd.Series
    trees: pd.DataFrame  # the whole block, in walking order, `with_crop` and `at_end`
    calibration: Calibration | None
    scanned: Estimate  # the fruit on the counted trees
    sample: Sample | None  # None until the block says how many trees were planted
    fruit: Estimate  # on the whole block; without a sample, on the counted trees
    forecast: Forecast | Lack

    @property
    def counted(self) -> int:
        return int(self.trees["count"].count())

    def rows(self) -> pd.DataFrame:
        """Sums over each row's counted trees: trees, seen, estimate, low, high, remove."""
        trees = self.trees[self.trees["count"].notna()]
        sums = trees.assign(trees=1, seen=trees["count"], unsure=trees["count"].mask(trees.corrected, 0).astype(float))
        sums = sums.groupby("row", sort=False)[["trees", "seen", "unsure", "estimate", "remove"]].sum(min_count=1)
        margin = self.calibration.row_margin(sums.unsure, sums.trees) if self.calibration else np.nan
        return sums.assign(low=(sums.estimate - margin).clip(lower=0), high=sums.estimate + margin)


def block_crop(conn: Connection, ledger: Ledger, round_id: int, of_season: pd.DataFrame | None = None) -> BlockCrop:
    """`of_season` is the farm's trees `with_crop` in the round's season. It saves reading them, if it is the same."""
    visit = ledger.rounds.loc[round_id]
    block, settings = ledger.blocks.loc[visit.block_id], ledger.settings[visit.block_id]
    listed, view = ledger.surveys[ledger.surveys.block_id == block.name], View(visit.season)
    same = surveys_in(listed, view).query("rank > 0").index.equals(listed.index[listed.round_id == round_id])
    listed = listed.assign(rank=2 * (listed.round_id == round_id))
    if of_season is not None and same:
        table = of_season[of_season.block_id == block.name]
    else:
        shown = in_walking_order(trees.shown(conn, [block.name]))
        table = with_crop(conn, ledger, tree_figures(conn, shown, listed, view))
    table = table.assign(at_end=at_ends(table))

    calibration, sample = ledger.calibrations.get(round_id), None
    fruit = scanned = fruit_on(table, calibration, scanned=visit.source == Source.SCAN)
    if pd.notna(block.planted_trees) and block.planted_trees and table["count"].count():
        best = table.assign(fruit=table.estimate if calibration else table["count"])
        sample = sample_of(best, block.planted_trees, holes_are_gaps=(listed.source == Source.SCAN).any())
        fruit = expand(scanned, sample)
    forecast = _forecast(conn, listed[listed["rank"] > 0], table, fruit, settings)
    return BlockCrop(block, settings, visit, table, calibration, scanned, sample, fruit, forecast)


def fruit_on(table: pd.DataFrame, calibration: Calibration | None, *, scanned: bool) -> Estimate:
    """On the counted trees. A corrected count is a true one already."""
    if calibration is None:
        return Estimate(float(table["count"].sum()))
    seen = table["count"][~table.corrected].dropna()
    unsure, ends = calibration.total(float(seen.sum()), max(len(seen), 1)), table.at_end[seen.index]
    more = calibration.ends_margin(seen[ends], seen[~ends]) * (scanned and calibration.trees < len(seen))
    return Estimate(unsure.value + float(table["count"][table.corrected].sum()), hypot(unsure.margin, more))


def _forecast(
    conn: Connection, surveys: pd.DataFrame, table: pd.DataFrame, fruit: Estimate, settings: CropSettings
) -> Forecast | Lack:
    last = surveys.iloc[-1]
    if pd.isna(last.full_bloom) or pd.isna(last.harvest):
        return Lack.DATES
    grows = pd.Series({each.Index: growth_after(each, settings) for each in surveys.itertuples()}).dropna()
    if grows.empty:
        return Lack.PICKED if last.day > last.harvest else Lack.TOO_EARLY
    table = table[table["count"].notna() & table.survey_id.isin(grows.index)]
    sizes = crop.sizes_in(conn, grows.index)
    sizes = sizes[sizes.survey_id == sizes.tree_id.map(table.survey_id).astype(float)]
    if len(each_mm := np.frombuffer(b"".join(sizes.sizes_mm), np.uint8)):
        fruit_g = weight_g(each_mm, settings.g_per_cm3) * np.repeat(
            grows[sizes.survey_id].to_numpy(), sizes.sizes_mm.map(len)
        )
        return Forecast(harvest_kg(fruit, fruit_g.mean(), settings), fruit_g.mean(), fruit_g)
    if len(sized := table[table.fruit_diameter_mm.notna() & (table["count"] > 0)]):
        means_g = weight_g(sized.fruit_diameter_mm, settings.g_per_cm3) * grows[sized.survey_id].to_numpy()
        mean_g = float(np.average(means_g, weights=sized["count"].to_numpy(float)))
        return Forecast(harvest_kg(fruit, mean_g, settings), mean_g, None)
    if settings.fruit_g:
        return Forecast(harvest_kg(fruit, settings.fruit_g, settings), settings.fruit_g, None, measured=False)
    return Lack.SIZES
