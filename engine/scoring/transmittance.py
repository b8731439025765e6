"""The share of the open sky's light that reaches a sensor. Being a ratio, it does not follow the weather."""

import numpy as np

from engine.arrays import Bools, Floats
from engine.scoring import gaps

MIDDAY = slice(10, 14)  # solar hours
LEAST_HOURS = 2
LEAST_SENSORS = 3
LEAST_REFERENCE_PAR = 200
LEAST_CANOPY_PAR = 10


def transmittance(par: Floats, reference_par: Floats, hours: slice = MIDDAY) -> tuple[Floats, Bools]:
    """τ: a day's mean of sensor / reference. A day with no bright reference uses the sensors' own mean in its place.

    Args:
        par: (sensors, days, 24) [µmol/m²/s].
        reference_par: (days, 24).

    Returns:
        τ as (days, sensors), and for each day whether its reference was real.
    """
    canopy, sky = par[..., hours], reference_par[:, hours]
    tau = gaps.mean(canopy / gaps.only(gaps.rounded(sky) >= LEAST_REFERENCE_PAR, sky), LEAST_HOURS).T
    real = gaps.count(tau) > 0
    canopy = canopy[:, ~real]
    level = gaps.mean(canopy.transpose(1, 2, 0), LEAST_SENSORS)
    tau[~real] = gaps.mean(canopy / gaps.only(gaps.rounded(level) >= LEAST_CANOPY_PAR, level), LEAST_HOURS).T
    return tau, real


def same_layout(tau: Floats, control_tau: Floats) -> Bools:
    """The days on which pruned and unpruned trees have matching sets of sensors.

    Positions are not recorded, so the numbers must be equal or multiples. One dead sensor would pass for a change.
    """
    fewer, more = np.sort([gaps.count(tau), gaps.count(control_tau)], 0)
    return (fewer >= LEAST_SENSORS) & (more % np.maximum(fewer, 1) == 0)
