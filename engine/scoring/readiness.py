"""Before anyone prunes: what the sensors in place can score, and what to add."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from engine.scoring.angle import LEAST_LIMBS
from engine.scoring.names import Quantity, Role
from engine.scoring.transmittance import LEAST_SENSORS
from engine.scoring.verdict import CRITERIA
from engine.scoring.words import counted, listed

BETTER_SENSORS = 6


@dataclass(frozen=True)
class Readiness:
    light: bool
    angle: bool
    microclimate: bool
    can_judge: bool  # Two criteria can give a verdict.
    can_score: bool  # The daily score needs light and one other.
    summary: str
    to_add: tuple[str, ...]  # most useful first


def readiness(sensors: Iterable[tuple[str, Collection[str]]], *, scanned: bool = False) -> Readiness:
    """`sensors` holds each one's role and the quantities that it has reported; `scanned`, that scans give angles."""
    placed = list(sensors)

    def having(role: Role, *quantities: Quantity) -> int:
        return sum(its_role == role and all(q in reported for q in quantities) for its_role, reported in placed)

    air = Quantity.AIR_TEMPERATURE, Quantity.RELATIVE_HUMIDITY
    lights, limbs = having(Role.CANOPY, Quantity.PAR), having(Role.LIMB, Quantity.BRANCH_ANGLE)
    controls, reference_air = having(Role.CONTROL, Quantity.PAR), all(having(Role.REFERENCE, q) for q in air)
    light, angle = lights >= LEAST_SENSORS, scanned or limbs >= LEAST_LIMBS
    microclimate = reference_air and having(Role.CANOPY, *air) > 0
    matched = light and controls >= LEAST_SENSORS and max(lights, controls) % min(lights, controls) == 0
    advice = {
        f"Add {counted(LEAST_SENSORS - lights, 'light sensor')} in the canopy, at mixed heights and depths, "
        "a week before pruning.": not light,
        f"Add {counted(LEAST_LIMBS - limbs, 'tilt sensor')} on main limbs, or scan after pruning.": not angle,
        "Add a shielded temperature and humidity sensor in the canopy.": not having(Role.CANOPY, *air),
        "Add a reference station for temperature and humidity in the open.": not reference_air,
        "Add a reference light sensor under open sky, to tell when a canopy is too open.": not having(
            Role.REFERENCE, Quantity.PAR
        ),
        f"For winter pruning, hang {max(lights, LEAST_SENSORS)} control light sensors in the same places in an "
        "unpruned tree, unless the canopy's were there last summer.": not matched,
        f"{BETTER_SENSORS} light sensors give a steadier result than {lights}.": light and lights < BETTER_SENSORS,
    }
    ready = [name for name, can in zip(CRITERIA, (light, angle, microclimate), strict=True) if can]
    can_judge = len(ready) >= 2
    if not ready:
        summary = "Nothing can be scored yet."
    elif not can_judge:
        summary = f"Only {ready[0]} can be measured, and a verdict needs two criteria."
    else:
        outcome = "a verdict and a daily score" if light else "a verdict, but a daily score needs light"
        summary = f"{listed(ready).capitalize()} can be measured: enough for {outcome}."
    to_add = tuple(text for text, needed in advice.items() if needed)
    return Readiness(light, angle, microclimate, can_judge, can_judge and light, summary, to_add)
