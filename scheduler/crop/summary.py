"""Blocks' crops in figures and words, the same on a page and on paper."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise
from math import floor, isnan, log10, nan

import numpy as np
import pandas as pd

from engine.crop.calibration import LEAST_HAND_COUNTS
from engine.crop.estimate import Estimate
from engine.crop.forecast import box_classes, size_classes
from engine.crop.sampling import LEAST_STRETCHES
from engine.names import System
from scheduler.crop.block_crop import BlockCrop, Forecast, Lack
from scheduler.orchard.places import area_ha
from scheduler.units import UNITS, figure
from scheduler.words import counted, day_text

UNCALIBRATED = "detected, uncalibrated"


class Step(StrEnum):
    """The parts of the Forecast and thinning page."""

    ESTIMATE = "Estimate"
    HAND_COUNTS = "Hand counts"
    FORECAST = "Forecast"
    THINNING = "Thinning"
    COMPARE = "Compare"
    SAMPLE = "What to scan"
    SETTINGS = "Settings"


@dataclass(frozen=True)
class Caveat:
    label: str
    advice: str
    step: Step  # where it is put right


def caveats(found: BlockCrop) -> list[Caveat]:
    """What keeps a block's figures from being final."""
    visit, forecast, all_of = found.round, found.forecast, []
    if found.calibration is None:
        more = max(LEAST_HAND_COUNTS - int(found.trees.hand_count.count()), 0)
        advice = f"Leaves hide fruit. Count {found.settings.hand_counts} trees by hand"
        all_of.append(
            Caveat(
                UNCALIBRATED,
                f"{advice}{f' (at least {more} more)' * (0 < more < LEAST_HAND_COUNTS)}.",
                Step.HAND_COUNTS,
            )
        )
    if found.sample is None:
        all_of.append(Caveat("counted trees only", "Say how many trees were planted.", Step.ESTIMATE))
    elif found.sample.rest and len(found.sample.stretches) < LEAST_STRETCHES:
        advice = f"An interval for the block needs {LEAST_STRETCHES} stretches of row or more."
        all_of.append(Caveat("too little scanned", advice, Step.SAMPLE))
    if isinstance(forecast, Lack):
        return [*all_of, Caveat("no forecast", _lack_text(found), Step.FORECAST)]
    if pd.isna(visit.thinned):
        advice = "If it is still to be thinned, it will pick less. If it has been, give the day."
        all_of.append(Caveat("before thinning, or not marked thinned", advice, Step.FORECAST))
    elif visit["last"] < visit.thinned:
        all_of.append(Caveat("before thinning", "The fruit to be thinned off is still in it.", Step.THINNING))
    if not forecast.measured:
        all_of.append(Caveat("weight assumed", "No fruit was measured: this is the target weight.", Step.SETTINGS))
    if found.block.system == System.UFO:
        all_of.append(Caveat("apple defaults", "Set the fruit's weight and growth for cherries.", Step.SETTINGS))
    return all_of


def _lack_text(found: BlockCrop) -> str:
    match found.forecast:
        case Lack.DATES:
            return f"Give the days of full bloom and harvest for {found.round.season}."
        case Lack.TOO_EARLY:
            return (
                f"Fruit size says little until {found.settings.earliest_days} days after full bloom. Survey again then."
            )
        case Lack.PICKED:
            return "This survey was made after the harvest."
    return "The survey has no fruit sizes. Give a target fruit weight in the block's settings."


def span_text(visit: pd.Series) -> str:
    return " to ".join(map(day_text, dict.fromkeys([visit["first"], visit["last"]])))


def basis_text(found: BlockCrop) -> str:
    """Where the estimate comes from."""
    words = f"{found.trees['count'].sum():,} fruit seen on {counted(found.counted, 'tree')}, {span_text(found.round)}."
    if each := found.calibration:
        words += f" On {each.trees} trees counted by hand there were {each.ratio:.2f} fruit for each one seen."
    if found.sample and found.sample.rest:
        words += f" The survey covers {found.sample.share:.0%} of the block, and stands for the rest."
    return words


def rounded(value: float) -> str:
    """To three figures: no estimate here is better than that."""
    digits = 2 - floor(log10(value)) if value >= 0.1 else 2
    return figure(round(value, digits), digits=max(digits, 0) * (value > 0))


def range_text(estimate: Estimate) -> str:
    return "no interval" if isnan(estimate.margin) else f"{rounded(estimate.low)} to {rounded(estimate.high)}"


def amounts(found: BlockCrop, us: bool) -> dict[str, Estimate]:
    """The forecast in each unit that growers talk in, the one for the weight first. None of them if there is none."""
    if not isinstance(found.forecast, Forecast):
        return {}
    kg, settings = found.forecast.kg, found.settings
    weight = kg.times(1 / settings.bushel_kg if us else 0.001)
    figures = {"Bushels" if us else "Tonnes": weight, "Bins": kg.times(1 / settings.bin_kg)}
    if found.sample and (area := UNITS["ha"][us].of(area_ha(found.block))) > 0:
        figures["Bushels an acre" if us else "Tonnes a hectare"] = weight.times(1 / area)
    return figures


def sum_apart(parts: list[Estimate]) -> Estimate:
    """Of estimates whose errors are independent."""
    return Estimate(sum(each.value for each in parts), float(np.linalg.norm([each.margin for each in parts])))


def farm_total(crops: Iterable[BlockCrop], name: str, us: bool) -> Estimate:
    """One of the `amounts`, over the blocks that have it.

    Blocks are counted and sampled apart, so those errors partly cancel. They share one season's weather and one growth
    curve, so the errors of weight add up.
    """
    parts = [(amounts(found, us)[name], found.settings.weight_error) for found in crops if amounts(found, us)]
    value, margin, share = np.array([(each.value, each.margin, error) for each, error in parts]).reshape(-1, 3).T
    apart = np.maximum(margin**2 - (share * value) ** 2, 0)
    return Estimate(float(value.sum()), float(np.sqrt(apart.sum() + (share @ value) ** 2)))


def class_shares(found: BlockCrop, us: bool, *, boxes: bool) -> pd.DataFrame | None:
    """The shares of the `fruit` and the `weight` at harvest, indexed by each class's name."""
    if not isinstance(found.forecast, Forecast) or found.forecast.fruit_g is None:
        return None
    if boxes:
        return box_classes(found.forecast.fruit_g, found.settings).rename(index=str)
    size, shares = UNITS["mm"][us], size_classes(found.forecast.fruit_g, found.settings)
    edges = [figure(size.of(mm), digits=size.digits) for mm in shares.index[1:]]
    return shares.set_axis([f"<{edges[0]}", *map("–".join, pairwise(edges)), f"≥{edges[-1]}"])


def forecast_row(found: BlockCrop) -> dict[str, object]:
    """In metric units, for a file."""
    forecast = found.forecast if isinstance(found.forecast, Forecast) else Forecast(Estimate(nan), nan, None)
    kg, picked, figures = forecast.kg, found.round.harvest_kg, amounts(found, us=False)
    return {
        **{"block": found.block["name"], "season": found.round.season, "date": found.round["last"]},
        **{"trees_counted": found.counted, "fruit_seen": found.trees["count"].sum()},
        **{
            "hand_counts": found.trees.hand_count.count(),
            "ratio": found.calibration.ratio if found.calibration else nan,
        },
        **{"fruit": found.fruit.value, "fruit_low": found.fruit.low, "fruit_high": found.fruit.high},
        **{"fruit_g": forecast.mean_g, "kg": kg.value, "kg_low": kg.low, "kg_high": kg.high},
        **{"t_per_ha": figures.get("Tonnes a hectare", Estimate(nan)).value, "bins": kg.value / found.settings.bin_kg},
        **{"harvest_kg": picked, "error_pct": 100 * forecast_error(found)},
        "notes": "; ".join(each.label for each in caveats(found)),
    }


def forecast_error(found: BlockCrop) -> float:
    """As a share of the real harvest. NaN without both, and for a forecast of only the counted trees."""
    if isinstance(found.forecast, Forecast) and found.sample and found.round.harvest_kg > 0:
        return found.forecast.kg.value / found.round.harvest_kg - 1
    return nan


def harvest_text(found: BlockCrop, us: bool) -> str:
    """How the forecast did; empty until the harvest is recorded."""
    if isnan(picked := found.round.harvest_kg):
        return ""
    words = f"The real harvest was {UNITS['kg'][us].text(picked)}."
    if isinstance(found.forecast, Forecast) and not isnan(error := forecast_error(found)):
        kg = found.forecast.kg
        held = f", and its interval {'held' if kg.low <= picked <= kg.high else 'missed'} it" * (not isnan(kg.margin))
        side = "high" if error > 0 else "low"
        words += f" The forecast, {UNITS['kg'][us].text(kg.value)}, was {abs(error):.0%} {side}{held}."
    return words
