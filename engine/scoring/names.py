"""The words of scoring, as they are stored and shown."""

from enum import StrEnum


class Role(StrEnum):
    """Where a sensor hangs."""

    CANOPY = "canopy"
    REFERENCE = "reference"  # under open sky
    LIMB = "limb"
    CONTROL = "control"  # in an unpruned tree


class Quantity(StrEnum):
    PAR = "par"  # µmol/m²/s
    AIR_TEMPERATURE = "air_temperature"  # °C
    RELATIVE_HUMIDITY = "relative_humidity"  # %
    BRANCH_ANGLE = "branch_angle"  # degrees from vertical


class Result(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    UNKNOWN = "unknown"


class Verdict(StrEnum):
    OVER_PRUNED = "over-pruned"
    WAITING = "waiting for leaves"
    NOT_ENOUGH_DATA = "not enough data"
    NOT_EFFECTIVE = "not effective"
    EFFECTIVE = "effective"
    NO_CHANGE = "criteria met, no change shown"
