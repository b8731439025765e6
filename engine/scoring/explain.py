"""A verdict in plain words, and its figures before and after."""

import math
from dataclasses import dataclass
from datetime import timedelta

from engine.scoring.grid import Grid
from engine.scoring.inputs import VERDICT_DAY, Pruning, Thresholds
from engine.scoring.missing import angle_lacks, light_lacks, microclimate_lacks
from engine.scoring.names import Verdict
from engine.scoring.verdict import CRITERIA, Evidence, rests_on_air
from engine.scoring.words import counted, listed, sentence

AIR_ALONE = "this verdict rests on the air alone, and the weather can make that change with no pruning at all"


@dataclass(frozen=True)
class Measure:
    """None is unknown."""

    criterion: str
    name: str
    unit: str  # °C is a difference here.
    before: float | None
    after: float | None
    threshold: float | None
    wanted: str  # "below" or "at least"


def measures(evidence: Evidence, window: int, limits: Thresholds) -> tuple[Measure, ...]:
    light, q, air = evidence.light, evidence.angle.q, evidence.air

    def measure(criterion: str, name: str, unit: str, before: float, after: float, limit: float) -> Measure:
        figures = before, after if window else math.nan, limit
        known = [None if math.isnan(x) else float(x) * (100 if unit == "%" else 1) for x in figures]
        return Measure(
            criterion, name, unit, known[0], known[1], known[2], "at least" if criterion == "angle" else "below"
        )

    cv0 = light.cv0[window]
    return (
        measure("light", "Variation of light", "%", cv0, light.cv[window], cv0 * (1 - limits.light_gain)),
        measure("light", "Light let through", "%", light.tau0[window], light.tau[window], limits.open_transmittance),
        measure("angle", "Good limbs", "%", q[0], q[window], limits.good_limb_share),
        measure("microclimate", "Temperature swing", "°C", air.r_t[0], air.r_t[window], limits.temperature_range_c),
        measure("microclimate", "Humidity swing", "points", air.r_h[0], air.r_h[window], limits.humidity_range_points),
    )


def explain(verdict: Verdict, evidence: Evidence, window: int, grid: Grid, pruning: Pruning, limits: Thresholds) -> str:
    if evidence.removed_too_much:
        return f"{pruning.removed_share:.0%} of the wood was removed; the limit is {limits.most_removed_share:.0%}."
    if verdict == Verdict.OVER_PRUNED:
        tau, tau0 = evidence.light.tau[window], evidence.light.tau0[window]
        return f"The canopy is too open: it lets through {tau:.0%} of the light, against {tau0:.0%} unpruned."
    if window < VERDICT_DAY:
        return _too_early(pruning)
    known = evidence.passes[:, window] | evidence.fails[:, window]
    findings = _light_finding, _angle_finding, _microclimate_finding
    found = [finding(evidence, window, limits) for finding, shown in zip(findings, known, strict=True) if shown]
    lacks = zip(CRITERIA, (light_lacks, angle_lacks, microclimate_lacks), known, strict=True)
    unknown = [f"{name} is unknown: {lack(grid)}" for name, lack, shown in lacks if not shown]
    if verdict == Verdict.NO_CHANGE:
        found.append("nothing that passes is known to have failed before")
    doubt = [AIR_ALONE] if verdict == Verdict.EFFECTIVE and rests_on_air(evidence) else []
    return " ".join(sentence("; ".join(clauses)) for clauses in (found, doubt, unknown) if clauses)


def _too_early(pruning: Pruning) -> str:
    due = pruning.day_zero + timedelta(VERDICT_DAY)
    if pruning.undated:
        return "The tree was dormant. Enter its leaf-out date or the block's full bloom, and scoring starts from there."
    if pruning.next_day and pruning.next_day <= due:
        return f"It was pruned again on {pruning.next_day}, before this pruning could be judged."
    if pruning.dormant and pruning.today < pruning.day_zero:
        return f"The tree was dormant. Scoring starts at leaf-out on {pruning.day_zero}, with a verdict after {due}."
    left = counted((due - pruning.today).days + 1, "more day")
    return f"The verdict comes once {due} is over, after {left} of readings."


def _light_finding(evidence: Evidence, window: int, limits: Thresholds) -> str:
    g = evidence.light.g[window]
    against = "in the unpruned trees" if evidence.light.from_controls[window] else "before"
    change = f"light varies {abs(g):.0%} {'less' if g >= 0 else 'more'} than {against}"
    if evidence.passes[0, window]:
        return change
    if g > limits.light_gain:
        return f"{change}, but some days were no more even than {against}"
    return f"{change} (it must fall by over {limits.light_gain:.0%})"


def _angle_finding(evidence: Evidence, window: int, limits: Thresholds) -> str:
    q, limbs = evidence.angle.q, evidence.angle.limbs[window]
    scanned = "scanned " * bool(evidence.angle.from_scan[window])
    good = f"{q[window] * limbs:.0f} of {limbs} {scanned}limbs hold a good angle"
    if evidence.fails[1, window]:
        return f"{good} ({limits.good_limb_share:.0%} must)"
    return f"{good}, up from {q[0]:.0%}" if evidence.fails[1, 0] else good


def _microclimate_finding(evidence: Evidence, window: int, limits: Thresholds) -> str:
    if evidence.passes[2, window]:
        return f"the canopy's air {'now ' * bool(evidence.fails[2, 0])}keeps in step with the open air"
    swings = (
        (evidence.air.r_t[window], limits.temperature_range_c, "°C"),
        (evidence.air.r_h[window], limits.humidity_range_points, "points of humidity"),
    )
    wide = [f"{swing:.1f} {unit} (limit {limit:g})" for swing, limit, unit in swings if swing >= limit]
    return f"the canopy's air swings against the open air by {listed(wide)}"
