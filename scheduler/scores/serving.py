"""Which sensors speak for which pruning.

A tree's pruning has the tree's own sensors, with its block's references and controls. A block's pruning has the sensors
that stand for the block. Where those are too few, its trees' sensors join them, and all give one score together.
"""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd

from engine.scoring.angle import LEAST_LIMBS
from engine.scoring.cleaning import midnight_hour
from engine.scoring.inputs import VERDICT_DAY, Pruning, hours_needed
from engine.scoring.names import Quantity, Role
from engine.scoring.transmittance import LEAST_SENSORS

IN_AIR = [Quantity.PAR, Quantity.AIR_TEMPERATURE, Quantity.RELATIVE_HUMIDITY]
READS = {Role.CANOPY: IN_AIR, Role.REFERENCE: IN_AIR, Role.LIMB: [Quantity.BRANCH_ANGLE], Role.CONTROL: [Quantity.PAR]}
KINDS = pd.DataFrame([(x.value, y.value) for x in READS for y in READS[x]], columns=["role", "quantity"], dtype="str")
SHARED = (Role.REFERENCE, Role.CONTROL)  # These serve every tree of their block.
ENOUGH: dict[str, int] = {Quantity.PAR: LEAST_SENSORS, Quantity.BRANCH_ANGLE: LEAST_LIMBS}
EVER = range(midnight_hour(date.min), midnight_hour(date.max))


class Link(NamedTuple):
    """A channel that may serve a pruning, and the solar hours in which it does."""

    sensor: str
    role: str
    quantity: str
    channel_id: int  # 0 for a sensor that has never reported
    hung_in: int  # its tree, or 0
    first_hour: int
    end_hour: int

    def within(self, hours: range) -> range:
        return range(max(hours.start, self.first_hour), min(hours.stop, self.end_hour))


def link_sensors(prunings: pd.DataFrame, placed: pd.DataFrame) -> pd.DataFrame:
    """A row for each pruning and channel that may serve it. Columns: pruning_id and those of `Link`."""
    unheard = placed[placed.channel_id.isna()].drop(columns="quantity")
    placed = pd.concat([placed.merge(KINDS), unheard.merge(KINDS)], ignore_index=True)
    placed = placed[["block_id", "sensor", "role", "quantity"]].assign(
        channel_id=placed.channel_id.fillna(0).astype(int),
        hung_in=placed.tree_id.fillna(0).astype(int),
        first_hour=np.array([midnight_hour(day) if day else EVER.start for day in placed.first_day], int),
        end_hour=np.array([midnight_hour(day) + 24 if day else EVER.stop for day in placed.last_day], int),
    )
    pruned = prunings[["block_id", "day"]].assign(
        pruning_id=prunings.index, tree=prunings.tree_id.fillna(0).astype(int)
    )
    shared, of_trees = placed.role.isin(SHARED), pruned[pruned.tree > 0]
    common = pruned.merge(placed[shared], on="block_id")
    links = [
        common[(common.role != Role.CONTROL) | (common.tree == 0) | (common.hung_in != common.tree)],
        of_trees.merge(placed[~shared], left_on="tree", right_on="hung_in"),
        _between_own_prunings(pruned[pruned.tree == 0].merge(placed[~shared], on="block_id"), of_trees),
    ]
    return pd.concat([each[["pruning_id", *Link._fields]] for each in links], ignore_index=True)


def _between_own_prunings(links: pd.DataFrame, of_trees: pd.DataFrame) -> pd.DataFrame:
    """A tree that is pruned by itself, on another day, no longer shows what the block's pruning did."""
    own = links[["day", "hung_in"]].reset_index().merge(of_trees, left_on="hung_in", right_on="tree").set_index("index")
    hour, own_hour = (own[name].map(midnight_hour).astype(int) for name in ("day_x", "day_y"))
    first = (own_hour[own_hour < hour] + 24).groupby(level=0).max().reindex(links.index, fill_value=EVER.start)
    end = own_hour[own_hour > hour].groupby(level=0).min().reindex(links.index, fill_value=EVER.stop)
    return links.assign(first_hour=np.maximum(links.first_hour, first), end_hour=np.minimum(links.end_hour, end))


def in_service(pruning: Pruning, links: Sequence[Link]) -> list[Link]:
    """Those that hang there on the days that count, with a name of its own for each stay of a sensor that moved."""
    zero = midnight_hour(pruning.day_zero)
    judged = range(zero + 24, zero + 24 * (VERDICT_DAY + 1))
    spans = [judged, *hours_needed(pruning)]
    links = [link for link in links if any(link.within(hours) for hours in spans)]
    for_block = Counter(
        x.quantity for x in links if x.channel_id and not x.hung_in and x.role not in SHARED and x.within(judged)
    )
    links = [x for x in links if x.role in SHARED or not x.hung_in or for_block[x.quantity] < ENOUGH.get(x.quantity, 1)]
    stays: dict[str, list[int]] = {}
    for sensor, first_hour in sorted({(link.sensor, link.first_hour) for link in links}):
        stays.setdefault(sensor, []).append(first_hour)
    return [
        link._replace(sensor=f"{link.sensor} (place {stays[link.sensor].index(link.first_hour) + 1})")
        if len(stays[link.sensor]) > 1
        else link
        for link in links
    ]
