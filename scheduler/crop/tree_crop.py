"""Each tree's estimate, load, target and weight at harvest."""

from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from db import crop, trees
from db.models.captures import Source
from engine.crop import thinning
from engine.crop.forecast import growth, weight_g
from engine.crop.settings import CropSettings
from engine.names import Stage
from scheduler.crop.ledger import Ledger
from scheduler.orchard.places import area_ha

POLLINISER = r"(?i)poll[ie]ni[sz]er|pollinator"
TRUNK_AGE = timedelta(300)  # A measurement from before last summer is too thin by now.
ESTIMATES = ["estimate", "low", "high"]
COLUMNS = [*ESTIMATES, "hand_count", "fruit", "trunk_mm", "load", "target", "remove", "crop_kg"]


def with_crop(conn: Connection, ledger: Ledger, figures: pd.DataFrame) -> pd.DataFrame:
    """Add `polliniser` and COLUMNS to `tree_figures`, each tree by the calibration of its own survey's round.

    `fruit` is the best that is known: the hand count, the estimate, or else the fruit that was seen.
    """
    tags = trees.all_tags(conn)
    polliniser = figures.index.isin(tags.tree_id[tags.tag.str.contains(POLLINISER)])
    survey_ids = figures.survey_id.astype(float).where(figures["count"].notna())
    added = np.full((len(figures), len(COLUMNS)), np.nan)
    given = figures[["count", "corrected", "trunk_diameter_mm", "fruit_diameter_mm"]]
    for survey_id, rows in survey_ids.groupby(survey_ids).indices.items():
        if pd.notna((survey := ledger.surveys.loc[int(survey_id)]).round_id):
            added[rows] = _in_survey(conn, ledger, survey, given.iloc[rows])
    added[np.ix_(polliniser, [COLUMNS.index("target"), COLUMNS.index("remove")])] = np.nan
    return figures.assign(polliniser=polliniser, **dict(zip(COLUMNS, added.T, strict=True)))


def _in_survey(conn: Connection, ledger: Ledger, survey: pd.Series, figures: pd.DataFrame) -> np.ndarray:
    settings, seen = ledger.settings[survey.block_id], figures["count"].to_numpy(float)
    estimate = margin = np.full(len(seen), np.nan)
    if calibration := ledger.calibrations.get(survey.round_id):  # A corrected count is a true one already.
        estimate = np.where(figures.corrected, seen, calibration.ratio * seen)
        margin = np.where(figures.corrected, 0, calibration.margin(seen))
    hand = ledger.used_in(survey.round_id)
    by_hand = pd.Series(hand.hand_count.to_numpy(float), hand.tree_id.to_numpy(int)).reindex(figures.index).to_numpy()
    fruit = np.where(np.isnan(by_hand), np.where(np.isnan(estimate), seen, estimate), by_hand)
    trunk_mm = _trunks_mm(conn, ledger, survey, figures.trunk_diameter_mm).to_numpy()
    target = thinning.target_fruit(trunk_mm, settings.load_per_cm2, cap_of(ledger, survey.block_id))
    fruit_g = weight_g(figures.fruit_diameter_mm, settings.g_per_cm3) * growth_after(survey, settings)
    return np.column_stack(
        [
            *(estimate, np.maximum(estimate - margin, 0), estimate + margin, by_hand, fruit, trunk_mm),
            *(fruit / thinning.cross_section_cm2(trunk_mm), target, thinning.to_remove(fruit, target)),
            np.where(fruit == 0, 0 * growth_after(survey, settings), fruit * fruit_g / 1000 * settings.picked_share),
        ]
    )


def _trunks_mm(conn: Connection, ledger: Ledger, survey: pd.Series, own: "pd.Series[float]") -> "pd.Series[float]":
    """Callipers, or a scan of bare wood, are better than a scan through leaves."""
    known = ledger.surveys
    recent = known.day.between(survey.day - TRUNK_AGE, survey.day + timedelta(30)) & ~known.withdrawn
    better = (known.stage == Stage.DORMANT) | (known.source == Source.TABLE)
    others = known[(known.block_id == survey.block_id) & recent & better & (known.index != survey.name)]
    if scans := [*others.index[others.source == Source.SCAN], *[survey.name] * (survey.source == Source.SCAN)]:
        means = crop.trunk_means(conn, scans).astype(float)
        noisy = means.index[
            ~thinning.trunks_are_sound(means.measured / means.trees, means.height_m, means.trunk_diameter_mm)
        ]
        others, own = others.drop(noisy, errors="ignore"), own * (np.nan if survey.name in noisy else 1)
    if len(others):
        trunks = crop.trunks_in(conn, others.index).join(others.order, on="survey_id").sort_values("order")
        latest = trunks.groupby("tree_id").trunk_diameter_mm.last().reindex(own.index)
        own = own.fillna(latest) if survey.source == Source.TABLE else latest.fillna(own)
    return own.where(own > 0)


def cap_of(ledger: Ledger, block_id: int) -> float:
    block, settings = ledger.blocks.loc[block_id], ledger.settings[block_id]
    known = settings.target_t_ha and pd.notna(block.planted_trees)
    return thinning.most_fruit(settings, block.system, block.planted_trees / area_ha(block) if known else np.nan)


def growth_after(survey: Any, settings: CropSettings) -> float:
    """From a survey to its season's harvest. NaN without the dates, too soon after bloom, or after the harvest."""
    if pd.isna(survey.full_bloom) or pd.isna(survey.harvest):
        return np.nan
    days, harvest_days = (survey.day - survey.full_bloom).days, (survey.harvest - survey.full_bloom).days
    return growth(days, harvest_days, settings.lag_days) if settings.earliest_days <= days <= harvest_days else np.nan
