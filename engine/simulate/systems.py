"""The build of mature trees in each training system. Pairs are ranges; angles run from vertical."""

from dataclasses import dataclass

from engine.names import System

Range = tuple[float, float]


@dataclass(frozen=True)
class Build:
    tree_gap_m: Range
    row_gap_m: Range
    height_m: Range
    trunk_diameter_mm: Range
    limbs: Range
    limb_diameter_mm: Range
    limb_length_m: Range
    limb_angle_deg: Range
    leaf_area_m2: Range
    fruit: Range
    fruit_diameter_mm: Range = (62, 82)
    trellis_chance: float = 1.0


BUILDS = {
    System.TALL_SPINDLE: Build(
        tree_gap_m=(0.9, 1.2),
        row_gap_m=(3.3, 3.7),
        height_m=(3, 3.7),
        trunk_diameter_mm=(40, 80),
        limbs=(15, 30),
        limb_diameter_mm=(8, 25),
        limb_length_m=(0.4, 1),
        limb_angle_deg=(70, 120),
        leaf_area_m2=(5, 10),
        fruit=(60, 150),
    ),
    System.CENTRAL_LEADER: Build(
        tree_gap_m=(1.5, 3),
        row_gap_m=(4, 5),
        height_m=(3, 4.5),
        trunk_diameter_mm=(70, 150),
        limbs=(12, 25),
        limb_diameter_mm=(15, 50),
        limb_length_m=(0.8, 2),
        limb_angle_deg=(45, 90),
        leaf_area_m2=(12, 30),
        fruit=(150, 400),
        trellis_chance=0.5,
    ),
    System.FRUITING_WALL: Build(
        tree_gap_m=(0.45, 1.2),
        row_gap_m=(2.7, 3.7),
        height_m=(3, 4),
        trunk_diameter_mm=(30, 60),
        limbs=(12, 16),
        limb_diameter_mm=(8, 20),
        limb_length_m=(0.2, 0.6),
        limb_angle_deg=(80, 100),
        leaf_area_m2=(3, 7),
        fruit=(40, 100),
    ),
    System.OPEN_VASE: Build(
        tree_gap_m=(3, 5),
        row_gap_m=(4.5, 6),
        height_m=(2.5, 4),
        trunk_diameter_mm=(100, 220),
        limbs=(3, 5),
        limb_diameter_mm=(50, 110),
        limb_length_m=(2, 3),
        limb_angle_deg=(30, 60),
        leaf_area_m2=(25, 60),
        fruit=(250, 700),
        trellis_chance=0.0,
    ),
    System.UFO: Build(
        tree_gap_m=(1.5, 1.8),
        row_gap_m=(2.7, 3),
        height_m=(2.7, 3.7),
        trunk_diameter_mm=(60, 120),
        limbs=(7, 9),
        limb_diameter_mm=(15, 35),
        limb_length_m=(2, 3),
        limb_angle_deg=(0, 15),
        leaf_area_m2=(8, 15),
        fruit=(500, 1500),
        fruit_diameter_mm=(22, 30),
    ),
}
