"""A block's trees as zones for a variable-rate sprayer."""

import numpy as np
import pandas as pd
import shapely

from engine.crop.zones import zone_numbers, zone_shapes
from engine.orchard.poses import apply, flatten, to_degrees


def zones_of(trees: pd.DataFrame, figures: list[str], zones: int, digits: int = 1) -> pd.DataFrame:
    """Each zone's outline and its trees' mean `figures`. The first of them sets the zones and their rates."""
    xy_m, on_earth = flatten(trees[["lon", "lat"]]), to_degrees(trees[["lon", "lat"]].iloc[0])
    zone = zone_numbers(xy_m, trees[figures[0]].to_numpy(), zones)
    shapes = np.array(zone_shapes(xy_m, zone))
    table = trees.groupby(zone).agg(trees=("lon", "size"), **{name: (name, "mean") for name in figures})
    rate_pct = 100 * table[figures[0]] / trees[figures[0]].mean()
    outlines = shapely.transform(shapes, lambda m: apply(on_earth, m))
    return (table.round(digits).assign(rate_pct=rate_pct.round(1)).reset_index(names="zone")).assign(
        area_ha=(shapely.area(shapes) / 10_000).round(4),
        geometry=shapely.make_valid(outlines, method="structure", keep_collapsed=False),
    )
