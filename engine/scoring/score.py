"""A pruning's whole history, as a pure function of its readings and its block's settings."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.arrays import Floats
from engine.scoring import gaps
from engine.scoring.explain import Measure, explain, measures
from engine.scoring.grid import lay_out
from engine.scoring.inputs import VERDICT_DAY, Pruning, Series, Thresholds
from engine.scoring.names import Result, Verdict
from engine.scoring.update import OVER_PRUNED_CAP, daily_value, running_score
from engine.scoring.verdict import CRITERIA, Evidence, gather_evidence, rests_on_air, verdict

RESULTS = np.array([Result.UNKNOWN.value, Result.PASS.value, Result.FAIL.value], object)
DEFAULTS = Thresholds()


@dataclass(frozen=True)
class Summary:
    verdict: Verdict
    score: float | None  # the latest y
    rules_only: bool  # The score is the audit's, with no valid day behind it.
    rests_on_air: bool  # It is effective only because the microclimate failed before and passes now.
    light: Result  # on day 10, or on the last finished day before it
    angle: Result
    microclimate: Result
    measures: tuple[Measure, ...]
    why: str


@dataclass(frozen=True, eq=False)
class History:
    """A row for each finished day after the pruning, valid or not. Unknown figures are NaN.

    Columns: day, date, light, angle, microclimate, valid, f, alpha, score, verdict; then the evidence over the day's
    window: g, cv, cv0, tau, tau0, q, r_t, r_h, too_open, light_sensors, limbs, air_sensors.
    """

    columns: dict[str, NDArray[Any]]
    summary: Summary

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.columns)


def score_pruning(
    pruning: Pruning, sensors: Sequence[Series], thresholds: Thresholds = DEFAULTS, f: Floats | None = None
) -> History:
    """Judge each finished day. `f`, a value for each row such as the evaluator's outlook, replaces the rules' f(D)."""
    grid = lay_out(pruning, sensors)
    evidence = gather_evidence(grid, pruning, thresholds)
    days = np.arange(pruning.days.start, pruning.days.stop)
    window = days.clip(0, pruning.sensed_days)
    shown = _evidence_columns(evidence, window)

    valid = evidence.light.own_gain[window] & ~np.isnan(shown["g"]) & ~np.isnan(np.fmin(shown["q"], shown["r_t"]))
    if f is None:
        f = daily_value(shown["g"], shown["q"], shown["r_t"], shown["r_h"], thresholds)
    f = gaps.only(valid, np.where(shown["too_open"], np.minimum(f, OVER_PRUNED_CAP), f))
    start = math.nan if pruning.rule_score is None else pruning.rule_score
    start = min(start, OVER_PRUNED_CAP) if evidence.removed_too_much else start
    alpha, score = running_score(f, start)

    results = RESULTS[(evidence.passes + 2 * evidence.fails) * (np.arange(pruning.sensed_days + 1) > 0)]
    last = min(pruning.sensed_days, VERDICT_DAY)
    stages = [verdict(evidence, day, waiting=day < 0 or pruning.undated).value for day in range(-1, last + 1)]
    columns = {
        "day": days,
        "date": np.datetime64(pruning.day_zero) + days,
        **dict(zip(CRITERIA, results[:, window], strict=True)),
        "valid": valid,
        "f": f,
        "alpha": alpha,
        "score": score,
        "verdict": np.array(stages, object)[days.clip(-1, last) + 1],
        **shown,
    }
    standing = verdict(
        evidence, last, waiting=pruning.undated or (pruning.dormant and pruning.today < pruning.day_zero)
    )
    latest = float(score[-1]) if len(score) else start
    light, angle, microclimate = map(Result, results[:, last])
    summary = Summary(
        verdict=standing,
        score=None if math.isnan(latest) else latest,
        rules_only=not (math.isnan(start) or valid.any()),
        rests_on_air=standing == Verdict.EFFECTIVE and rests_on_air(evidence),
        light=light,
        angle=angle,
        microclimate=microclimate,
        measures=measures(evidence, last, thresholds),
        why=explain(standing, evidence, last, grid, pruning, thresholds),
    )
    return History(columns, summary)


def _evidence_columns(evidence: Evidence, window: NDArray[Any]) -> dict[str, NDArray[Any]]:
    """Rows up to leaf-out point at window 0, which holds nothing for a dormant pruning."""
    light, angle, air = evidence.light, evidence.angle, evidence.air
    columns: dict[str, NDArray[Any]] = {name: getattr(light, name) for name in ("g", "cv", "cv0", "tau", "tau0")}
    columns |= {"q": angle.q, "r_t": air.r_t, "r_h": air.r_h, "too_open": evidence.too_open}
    columns |= {"light_sensors": light.sensors, "limbs": angle.limbs, "air_sensors": air.sensors}
    return {name: values[window] for name, values in columns.items()}
