"""The demo's hand counts and last year's harvest, from what the simulator really put on the trees."""

from datetime import timedelta

import numpy as np
import pandas as pd
from pyproj import Transformer
from scipy.spatial import KDTree

from scheduler.crop.block_crop import block_crop
from scheduler.crop.hand_counts import draw_trees, sheet_of
from scheduler.crop.ledger import read_ledger
from scheduler.crop.tree_crop import growth_after
from scheduler.demo.plan import DEMO_BLOCKS, UTM_32N, truth_file
from scheduler.farm import Farm


def crop_records(farm: Farm, year: int) -> dict[str, pd.DataFrame]:
    """The trees are chosen as a page would choose them, and counted the day after the scan."""
    counts, harvests, to_utm = [], [], Transformer.from_crs(4326, UTM_32N, always_xy=True)
    with farm.database.connect() as conn:
        ledger = read_ledger(conn)
        crops = [block_crop(conn, ledger, key) for key in ledger.rounds.index]
    for found in crops:
        name, visit = found.block["name"], found.round
        pattern = truth_file(farm, name, visit.season, "*")
        if name not in DEMO_BLOCKS or not (files := list(pattern.parent.glob(pattern.name))):
            continue
        truth = pd.concat(map(pd.read_csv, files))
        draw_trees(farm, found, seed=int(visit.season))
        with farm.database.connect() as conn:
            chosen = sheet_of(conn, found)
        places_m = np.column_stack(to_utm.transform(chosen.lon.tolist(), chosen.lat.tolist()))
        true = truth.fruit_count.iloc[KDTree(truth[["east_m", "north_m"]]).query(places_m)[1]].to_numpy()
        day = visit["last"] + timedelta(1)
        counts.append(pd.DataFrame({"block": name, "tree": chosen.name, "date": day, "hand_count": true}))
        if visit.season < year:
            grown = growth_after(ledger.surveys.loc[visit.name], found.settings) * found.settings.picked_share
            harvests.append(
                {"block": name, "year": visit.season, "harvest_kg": round(truth.fruit_g.sum() * grown / 1000)}
            )
    return {"hand-counts": pd.concat(counts), "harvests": pd.DataFrame(harvests)}
