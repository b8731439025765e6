"""How each kind of scanner is carried along a row, and how it errs."""

from dataclasses import dataclass

from numpy.random import Generator

from engine.names import Sensor


@dataclass(frozen=True)
class Scanner:
    """Lengths in the image (spacing, smear, colour shift) are those at the middle of the row."""

    spacing_m: float
    noise_m: float
    station_gap_m: float
    reach_m: float  # along the row, each way from a station
    heights_m: tuple[float, ...]
    both_sides: bool = True
    half_view_deg: float = 80  # up and down
    ripple_m: float = 0.0  # error that neighbouring pixels share
    smear_m: float = 0.003  # depth is averaged over this radius, across edges too
    swell_m: float = 0.0  # near things spread this far over what is behind them, and take on its colour
    smeared_share: float = 1.0  # of the pixels
    least_cover: float = 0.5  # under 0.5, outlines swell into the background; over it, thin things vanish
    steepest: float = 1000  # pixels on a steeper depth slope are dropped
    dropout: float = 0.0  # share of the image lost in patches, as in sunlight
    colour_shift_m: float = 0.0
    drift_m: float = 0.0  # of each station: registration error, and wind between stations
    side_shift_m: float = 0.0  # of one side of the row against the other
    merge_m: float = 0.0  # stations are fused to one point a cell
    has_colour: bool = True
    fills_gaps: bool = False  # Like a stereo matcher, it stretches one skin over leaves, gaps and sky.


def draw_scanner(rng: Generator, sensor: Sensor) -> Scanner:
    """One instrument of its kind, on one day."""
    between = rng.uniform
    match sensor:
        case Sensor.LASER:
            gap_m = between(1.8, 3)
            return Scanner(
                spacing_m=between(0.0045, 0.007),
                noise_m=between(0.001, 0.003),
                station_gap_m=gap_m,
                reach_m=1.25 * gap_m,
                heights_m=(between(1.3, 1.9),),
                smear_m=0.004,
                smeared_share=between(0, 0.06),
                least_cover=0,
                colour_shift_m=between(0, 0.006),
                drift_m=between(0.0005, 0.003),
            )
        case Sensor.PHOTOGRAMMETRY:
            return Scanner(
                spacing_m=between(0.006, 0.008),
                noise_m=between(0.001, 0.004),
                station_gap_m=between(1, 1.5),
                reach_m=1.2,
                heights_m=(between(0.6, 1.2), between(2, 3.5)),
                ripple_m=between(0.001, 0.006),
                smear_m=between(0.002, 0.005),
                least_cover=between(0.3, 0.65),
                steepest=between(2, 5),
                dropout=between(0.05, 0.3),
                colour_shift_m=between(0, 0.004),
                drift_m=between(0, 0.003),
                merge_m=between(0.003, 0.005),
            )
        case Sensor.DEPTH_CAMERA:
            return Scanner(
                spacing_m=between(0.0028, 0.0055),
                noise_m=between(0.0005, 0.004),
                station_gap_m=2.4,
                reach_m=1.2,
                heights_m=(between(1.1, 1.8),),
                both_sides=False,
                half_view_deg=between(33, 50),
                ripple_m=between(0.001, 0.006),
                smear_m=between(0.004, 0.012),
                swell_m=between(0, 0.008),
                least_cover=between(0.2, 0.65),
                steepest=between(2.5, 8),
                dropout=between(0, 0.2),
                colour_shift_m=between(0, 0.01),
            )
        case Sensor.STEREO_CAMERA:
            return Scanner(
                spacing_m=between(0.0035, 0.007),
                noise_m=between(0.0003, 0.002),
                station_gap_m=2.4,
                reach_m=1.3,
                heights_m=(between(1, 1.7),),
                both_sides=False,
                half_view_deg=between(40, 55),
                ripple_m=between(0.004, 0.018),
                smear_m=between(0.008, 0.022),
                swell_m=between(0, 0.012),
                least_cover=between(0.02, 0.4),
                steepest=between(8, 40),
                dropout=between(0, 0.08),
                colour_shift_m=between(0, 0.008),
                fills_gaps=rng.random() < 0.6,
            )
        case Sensor.PHONE:
            return Scanner(
                spacing_m=between(0.008, 0.012),
                noise_m=between(0.001, 0.004),
                station_gap_m=between(0.7, 1.2),
                reach_m=0.9,
                heights_m=(between(1.2, 1.8),),
                both_sides=rng.random() < 0.7,
                half_view_deg=65,
                ripple_m=between(0.002, 0.008),
                smear_m=between(0.006, 0.013),
                least_cover=between(0.3, 0.6),
                steepest=between(2, 5),
                colour_shift_m=between(0, 0.008),
                drift_m=between(0.002, 0.007),
                side_shift_m=between(0, 0.015),
                merge_m=between(0.005, 0.01),
            )
        case Sensor.MOBILE_LIDAR:
            return Scanner(
                spacing_m=between(0.012, 0.04),
                noise_m=between(0.012, 0.028),
                station_gap_m=between(0.4, 0.7),
                reach_m=0.6,
                heights_m=(between(1, 2),),
                smeared_share=0.1,
                smear_m=0.012,
                least_cover=0,
                drift_m=between(0.003, 0.012),
                side_shift_m=between(0.02, 0.1),
                has_colour=rng.random() < 0.25,
            )
