"""What sensors in and beside a crown read, hour by hour."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from engine.arrays import Floats, Ints
from engine.scoring.names import Quantity, Role
from engine.simulate.foliage import EXTINCTION, PARTS, Crown
from engine.simulate.weather import FULL_SUN_PAR, Weather, saturation_kpa, wander

Channels = dict[tuple[str, Role, Quantity], Floats]  # (days, 24) for each sensor's name, role and quantity


@dataclass(frozen=True)
class Kit:
    """The sensors in one tree."""

    lights: int = 4
    limbs: int = 2
    airs: int = 1
    controls: int = 0
    roughness: float = 0.4  # 1 is ordinary: flecks, drift and careless hanging


def sense_tree(rng: Generator, weather: Weather, crown: Crown, kit: Kit, since_cut: Floats, leaf: Floats) -> Channels:
    """`since_cut` is the (days, 24) days of growth since the pruning, and `leaf` the share of full leaf."""
    cut = since_cut >= 0
    # Shoots refill the gaps, fastest after hard pruning.
    regrowth = rng.uniform(0.002, 0.008) * (1 + crown.over_pruned)
    opened = np.where(cut, np.exp(-regrowth * since_cut), 0)

    def shade(parts: Ints, opened: Floats | float = opened) -> Floats:
        before, after = crown.shade[:, parts, None, None]
        own_growth = 0.008 * kit.roughness * rng.standard_normal((len(parts), len(leaf), 1)).cumsum(1)
        return (before + (after - before) * opened) * leaf * np.exp(own_growth)

    spots = (np.arange(kit.lights) + 0.5 + min(kit.roughness, 1) * rng.uniform(-0.5, 0.5, kit.lights)) / max(
        kit.lights, 1
    )
    parts = (spots * PARTS).astype(int)
    par = _light(rng, weather, shade(parts), kit.roughness)
    neighbour = rng.lognormal(0, 0.08 * kit.roughness) * rng.lognormal(0, 0.15 * kit.roughness, (kit.controls, 1, 1))
    control_par = _light(rng, weather, shade(parts[: kit.controls], 0) * neighbour, kit.roughness)
    mean_before, mean_after = crown.shade.mean(1)
    around = (mean_before + (mean_after - mean_before) * opened) * leaf
    temp_c, humidity = _air(rng, weather, 0.6 * around + 0.4 * shade(rng.integers(12, 36, kit.airs)), kit.roughness)
    was_deg, now_deg = crown.angle_deg[:, : kit.limbs, None, None]
    kinds = (
        ("light", Role.CANOPY, Quantity.PAR, par),
        ("control", Role.CONTROL, Quantity.PAR, control_par),
        ("air", Role.CANOPY, Quantity.AIR_TEMPERATURE, temp_c),
        ("air", Role.CANOPY, Quantity.RELATIVE_HUMIDITY, humidity),
        ("limb", Role.LIMB, Quantity.BRANCH_ANGLE, _tilt(rng, weather, np.where(cut, now_deg, was_deg), kit.roughness)),
    )
    return {(f"{name} {n}", role, quantity): x for name, role, quantity, all_x in kinds for n, x in enumerate(all_x, 1)}


def sense_sky(rng: Generator, weather: Weather) -> Channels:
    noise, reference = rng.standard_normal((3, *weather.par.shape)), ("station", Role.REFERENCE)
    return {
        (*reference, Quantity.PAR): weather.par * rng.lognormal(0, 0.03) * (1 + 0.02 * noise[0]),
        (*reference, Quantity.AIR_TEMPERATURE): weather.temp_c + 0.07 * noise[1],
        (*reference, Quantity.RELATIVE_HUMIDITY): weather.humidity + 0.3 * noise[2],
    }


def _light(rng: Generator, weather: Weather, shade: Floats, roughness: float) -> Floats:
    """Beer's law for sky light. The beam has a longer path when the sun is low, and comes in flecks."""
    sensors, days, _ = shade.shape
    diffuse = np.exp(-EXTINCTION * shade)
    gap = np.exp(-0.85 * EXTINCTION * shade / np.maximum(weather.sun_height, 0.1))
    # The same gaps line up with the sun at the same hour for some weeks.
    pattern = 0.75 * wander(rng, (sensors, 24, days), 0.96).swapaxes(1, 2) + 0.66 * rng.standard_normal(shade.shape)
    spread = 0.75 * roughness * np.sqrt(1 - gap)
    beam = np.minimum(gap * np.exp(spread * pattern - spread**2 / 2), 1)
    dust = 1 - roughness * rng.uniform(0, 0.15, (sensors, 1, 1)) * np.arange(days)[:, None] / max(days, 90)
    leaf_on_top = np.where(rng.random((sensors, days, 1)) < 0.015 * roughness, 0.3, 1)
    gain = rng.lognormal(0, 0.05 * roughness, (sensors, 1, 1)) * dust * leaf_on_top
    return weather.par * (diffuse + weather.beam_share * (beam - diffuse)) * gain + rng.uniform(0, 1.5)


def _air(rng: Generator, weather: Weather, shade: Floats, roughness: float) -> tuple[Floats, Floats]:
    """Leaves cool and moisten the air by day and keep it warm at night. Wind mixes that away."""
    sun, each = weather.par / FULL_SUN_PAR, (len(shade), 1, 1)
    shelter = shade * rng.lognormal(0, 0.3 * roughness, each) / (1 + 0.5 * weather.wind_m_s)
    shield_c = rng.uniform(0, 1.2 * roughness, each) * sun * np.exp(-EXTINCTION * shade)
    noise = roughness * rng.standard_normal((2, *shade.shape))
    temp_c = weather.temp_c + shelter * (0.1 - 0.7 * sun) + shield_c + 0.12 * noise[0]
    vapour_kpa = saturation_kpa(weather.temp_c) * weather.humidity / 100 + 0.04 * shelter * sun
    humidity = np.minimum(100 * vapour_kpa / saturation_kpa(temp_c), 100) + 0.5 * noise[1]
    return temp_c + rng.normal(0, 0.15, each), humidity + rng.normal(0, 1, each)


def _tilt(rng: Generator, weather: Weather, angle_deg: Floats, roughness: float) -> Floats:
    """Limbs sag as their fruit grows, and sway in the wind."""
    limbs, days, _ = angle_deg.shape
    sag_deg = roughness * rng.uniform(0, 8, (limbs, 1, 1)) * np.arange(days)[:, None] / max(days, 90)
    settling_deg = 0.6 * roughness * wander(rng, (limbs, days), 0.7)[..., None]
    sway_deg = 0.4 * weather.wind_m_s * rng.standard_normal(angle_deg.shape)
    return abs(angle_deg + sag_deg + settling_deg + sway_deg)
