"""A block's crop on one page."""

import io

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from reportlab.platypus import Flowable, Image, KeepInFrame

from engine.names import Standing
from engine.orchard.poses import flatten
from scheduler import printing
from scheduler.crop import summary
from scheduler.crop.block_crop import BlockCrop, Forecast
from scheduler.orchard.places import area_ha
from scheduler.units import UNITS
from scheduler.words import counted, day_text

CHARTS_IN = (7.0, 6.4)


def report(found: BlockCrop, us: bool) -> list[Flowable]:
    block, visit, trees = found.block, found.round, found.trees
    facts = [
        *block[["cultivar", "system"]].dropna(),
        *[UNITS["ha"][us].text(area_ha(block))] * (area_ha(block) > 0),
        *[f"{block.planted_trees:,} trees planted"] * pd.notna(block.planted_trees),
        *(
            f"{name.replace('_', ' ')} {day_text(day)}"
            for name, day in visit[["full_bloom", "thinned", "harvest"]].dropna().items()
        ),
    ]
    figures = {"Fruit on the trees": found.fruit} | summary.amounts(found, us)
    cells = [(name, summary.rounded(each.value), summary.range_text(each)) for name, each in figures.items()]
    notes = [summary.basis_text(found)]
    if missing := (trees.status == Standing.MISSING).sum():
        notes.append(f"{counted(missing, 'tree')} missing.")
    if isinstance(found.forecast, Forecast):
        notes.append(f"The mean fruit should weigh {UNITS['g'][us].text(found.forecast.mean_g)} at harvest.")
    if trees.target.notna().any():
        notes.append(f"{counted((trees.remove > 0).sum(), 'tree')} over target, by {trees.remove.sum():,.0f} fruit.")
    parts = [
        printing.heading(f"{block['name']}: the crop of {visit.season}", 18),
        printing.text(" · ".join(facts)),
        printing.table(pd.DataFrame(cells, columns=["", "Estimate", "95% interval"])),
        printing.text(" ".join([*notes, summary.harvest_text(found, us)]), spaceBefore=8),
        *(printing.text(f"{each.label.capitalize()}. {each.advice}", bold=True) for each in summary.caveats(found)),
        Image(_charts(found, us), printing.WIDTH_PT, printing.WIDTH_PT * CHARTS_IN[1] / CHARTS_IN[0]),
    ]
    return [KeepInFrame(0, 0, parts)]


def _charts(found: BlockCrop, us: bool) -> io.BytesIO:
    figure, shares = Figure(CHARTS_IN, layout="constrained"), summary.class_shares(found, us, boxes=us)
    axes = figure.subplots(1 + (shares is not None), squeeze=False, height_ratios=[3, 1][: 1 + (shares is not None)])
    trees, plan = found.trees[found.trees.fruit.notna()], axes[0, 0]
    if len(trees) and trees.lon.notna().all() and trees.floating.nunique() == 1:
        places = flatten(trees[["lon", "lat"]])
    else:
        position = trees.position.astype(float).fillna(pd.Series(range(len(trees)), trees.index))
        places = np.column_stack([position, 3 * pd.factorize(trees.row)[0]])
    reach = np.ptp(places, axis=0) @ [1, 2] + 10 if len(places) else 1
    marks = plan.scatter(*places.T, c=trees.fruit, s=np.clip((450 / reach) ** 2, 1, 90), cmap="viridis_r", linewidths=0)
    plan.set_aspect("equal", "datalim")
    plan.set_axis_off()
    figure.colorbar(marks, ax=plan, shrink=0.8, label="Fruit on the tree" if found.calibration else "Fruit seen")
    if shares is not None:
        bars = axes[1, 0]
        bars.bar_label(bars.bar(shares.index, 100 * shares.weight, color="#2f6b3c"), fmt="%.0f%%", fontsize=8)
        label = "Box count" if us else "Diameter, mm"
        bars.set(xlabel=f"{label}: shares of the weight at harvest", yticks=[], frame_on=False)
    figure.savefig(file := io.BytesIO(), format="png", dpi=170)
    file.seek(0)
    return file
