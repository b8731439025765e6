"""The tables that users bring, described as data."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from math import inf
from typing import Literal

from engine.names import System

Type = Literal["text", "number", "whole", "day", "zone", "choice"]


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    type: Type = "text"
    aliases: tuple[str, ...] = ()  # other headings, best first
    required: bool = False  # the column must be there, with a value in every row
    limits: tuple[float, float] = (-inf, inf)
    choices: tuple[str, ...] = ()
    units: Mapping[str, float] = field(default_factory=dict)  # a unit in a heading or cell, and its size in ours


@dataclass(frozen=True, eq=False)
class Kind:
    name: str
    columns: tuple[Column, ...]
    any_of: tuple[str, ...] = ()  # the table needs at least one of these columns
    named_by: tuple[tuple[str, ...], ...] = ()  # each row needs values in all the columns of one of these groups
    unique: tuple[str, ...] = ()  # no two rows may share these


HECTARES = {"ha": 1, "hectares": 1, "m2": 1e-4, **dict.fromkeys(("ac", "acre", "acres"), 0.40468564224)}
KILOGRAMS = {"kg": 1, "t": 1000, "tonnes": 1000, **dict.fromkeys(("lb", "lbs", "pounds"), 0.45359237)}
MILLIMETRES = {"mm": 1, "cm": 10, "in": 25.4, "inch": 25.4, "inches": 25.4}
SHARES = {"%": 0.01, "percent": 0.01, "pct": 0.01, "fraction": 1, "0 1": 1}
COUNT = (0, 100_000)

BLOCK = Column("block", aliases=("block name", "block id"), required=True)
TREE = Column("tree", aliases=("tree name", "tree id", "tree number", "tree no"))
ROW = Column("row", aliases=("row number", "row no", "row id"))
POSITION = Column("position", "whole", ("pos", "position in row", "tree in row"), limits=COUNT)
DATE = Column("date", "day", ("day",), required=True)
LAT = Column("lat", "number", ("latitude",), limits=(-90, 90))
LON = Column("lon", "number", ("longitude", "long", "lng"), limits=(-180, 180))

BLOCKS = Kind(
    "blocks",
    (
        BLOCK,
        LAT,
        LON,
        Column("timezone", "zone", ("tz",)),
        Column("system", "choice", ("training system", "training"), choices=tuple(map(str, System))),
        Column("cultivar", aliases=("variety",)),
        Column("area_ha", "number", ("area",), limits=(0.0001, 10_000), units=HECTARES),
        Column("planted_trees", "whole", ("trees planted", "number of trees", "trees"), limits=(0, 10_000_000)),
    ),
    any_of=("lat", "lon", "timezone", "system", "cultivar", "area_ha", "planted_trees"),
    unique=("block",),
)
SEASONS = Kind(
    "seasons",
    (
        BLOCK,
        Column("year", "whole", ("season",), required=True, limits=(1900, 2200)),
        Column("full_bloom", "day", ("full bloom date", "bloom", "bloom date")),
        Column("thinned", "day", ("thinning", "thinning date")),
        Column("harvest", "day", ("harvest date", "harvested")),
        Column("harvest_kg", "number", ("harvest", "harvest weight", "yield"), limits=(0, 1e9), units=KILOGRAMS),
    ),
    any_of=("full_bloom", "thinned", "harvest", "harvest_kg"),
    unique=("block", "year"),
)
SENSORS = Kind(
    "sensors",
    (
        Column("sensor", aliases=("sensor name", "sensor id", "logger", "device"), required=True),
        BLOCK,
        TREE,
        Column("role", "choice", required=True, choices=("canopy", "reference", "limb", "control")),
        Column("from", "day", ("from date", "start", "start date", "since", "installed")),
        Column("to", "day", ("to date", "end", "end date", "until")),
    ),
)
PRUNINGS = Kind(
    "prunings",
    (
        BLOCK,
        TREE,
        replace(DATE, aliases=("pruned", "pruned on", "pruning date", "date pruned", "day")),
        Column("crew", aliases=("team", "pruner", "pruned by")),
        Column("leaf_out", "day", ("leaf out date",)),
        Column("removed_share", "number", ("share removed", "removed"), limits=(0, 1), units=SHARES),
        Column("notes", aliases=("note", "comments", "comment", "remarks")),
    ),
)
HAND_COUNTS = Kind(
    "hand counts",
    (
        BLOCK,
        TREE,
        ROW,
        POSITION,
        DATE,
        Column("hand_count", "whole", ("hand counted", "manual count"), required=True, limits=COUNT),
    ),
    named_by=(("tree",), ("row", "position")),
)
TREE_COUNTS = Kind(
    "tree counts",
    (
        replace(BLOCK, required=False),
        TREE,
        ROW,
        POSITION,
        LAT,
        LON,
        replace(DATE, aliases=("scan date", "survey date", "day"), required=False),
        Column("fruit_count", "whole", ("fruit", "fruits", "apples", "fruit per tree"), limits=COUNT),
        Column("cluster_count", "whole", ("clusters", "flower clusters", "blossom clusters"), limits=COUNT),
        Column("bud_count", "whole", ("buds", "flower buds"), limits=COUNT),
        Column("count", "whole", limits=COUNT),
        Column("fruit_diameter_mm", "number", ("fruit diameter", "fruit size"), limits=(1, 300), units=MILLIMETRES),
        Column("trunk_diameter_mm", "number", ("trunk diameter", "trunk"), limits=(1, 2000), units=MILLIMETRES),
        Column("status", "choice", choices=("counted", "unscanned", "missing")),
    ),
    any_of=("fruit_count", "cluster_count", "bud_count", "count"),
    named_by=(("tree",), ("row", "position"), ("lat", "lon")),
)
KINDS = (BLOCKS, SEASONS, SENSORS, PRUNINGS, HAND_COUNTS, TREE_COUNTS)
