"""The demo's summer prunings and their simulated readings, written as files and imported like a grower's."""

from collections.abc import Callable
from datetime import date
from typing import Any

import pandas as pd
from sqlalchemy import Connection

from db import blocks
from engine.names import System
from engine.simulate.foliage import Case
from engine.simulate.seasons import season_readings
from scheduler.demo.plan import DEMO_BLOCKS
from scheduler.demo.records import give
from scheduler.exports import tree_table
from scheduler.farm import Farm
from scheduler.orchard.blocks import named_block
from scheduler.scores.asking import queue_rescore

GOOD, POOR, OVER, SAME = Case.GOOD, Case.POOR, Case.OVER_PRUNED, Case.NO_EFFECT
CREWS = {  # what each did to its trees, in the season before last and in the last
    "Home crew": [(GOOD, GOOD), (POOR, GOOD), (GOOD, GOOD), (GOOD, SAME), (POOR, GOOD)],
    "Contract crew": [(OVER, GOOD), (POOR, POOR), (GOOD, OVER), (POOR, GOOD), (POOR, POOR)],
}
WHOLE_BLOCK = POOR, GOOD
SEEDS = 0, 1
FIRST, LAST = (6, 10), (8, 25)  # month and day


def simulate_sensors(
    farm: Farm, request: dict[str, Any], report: Callable[[float], None]
) -> Callable[[Connection], object]:
    """Ten trees of the first block have sensors of their own. Those of the second stand for the whole block."""
    by_tree, whole = DEMO_BLOCKS
    standing = tree_table(farm, [by_tree]).dropna(subset="fruit_count").tree.tolist()
    work = [(crew, cases) for crew, own in CREWS.items() for cases in own]
    plan = [(by_tree, standing[(2 * n + 1) * len(standing) // (2 * len(work))], *x) for n, x in enumerate(work)]
    plan.append((whole, None, "Home crew", WHOLE_BLOCK))
    with farm.database.connect() as conn:
        latitude, longitude = blocks.all_blocks(conn).loc[named_block(conn, by_tree), ["lat", "lon"]]
    for age, seed in enumerate(SEEDS):
        year = request["year"] - len(SEEDS) + 1 + age
        pruned = pd.DataFrame(plan, columns=["block", "tree", "crew", "cases"])
        pruned = pruned.assign(date=[date(year, 6, 20 + n % 4) for n in pruned.index])
        pruned = pruned.set_index(pruned.tree.fillna(whole))
        first, last = date(year, *FIRST), date(year, *LAST)
        trees = {name: (row.cases[age], row.date) for name, row in pruned.iterrows()}
        readings, sensors = season_readings(
            trees, first, last, system=System.TALL_SPINDLE, latitude=latitude, longitude=longitude, seed=seed
        )
        hung = sensors.dropna(subset="tree").join(pruned.block, on="tree")
        station = sensors[sensors.tree.isna()].merge(pd.Series(list(DEMO_BLOCKS), name="block"), how="cross")
        places = pd.concat([hung.assign(tree=hung.tree.map(pruned.tree)), station])
        wide = readings.pivot(index=["sensor", "time"], columns="quantity", values="value").reset_index()
        files = {"sensors": places.assign(**{"from": first, "to": last}), "logger": wide}
        for name, table in (files | {"prunings": pruned.drop(columns="cases")}).items():
            give(farm, f"simulated-{name}-{year}.csv", table.to_csv(index=False))
        report((age + 1) / len(SEEDS))
    return queue_rescore
